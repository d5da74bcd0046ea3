/* What the files of the kind `atoms` share. Its kernel between two structures is a sum over their
 * pairs of atoms of one element. A sample's record is the mean of its atoms' features, and serves
 * only for distances. interface/kind.h has the contract of each function that takes a model. */
#pragma once

#include "atoms/basis.h"
#include "atoms/core.h"
#include "interface/kind.h"

/* The `own` of its representation. The basis's axes are in the encoder's pool. */
typedef struct {
  kr_basis basis;
  kr_core core; /* if the training data were periodic */
} kr_atoms_state;

static inline kr_atoms_state *kr_atoms_state_of(const kr_model *model) {
  return model->encoder.representation.own;
}

static inline kr_basis *kr_basis_of(const kr_model *model) {
  return &kr_atoms_state_of(model)->basis;
}

static inline bool kr_has_core(const kr_model *model) {
  return kr_atoms_state_of(model)->core.onsets[0][0] > 0 && model->energy_unit &&
         !kr_lacks_forces(model);
}

/* encoder.c */
/* Local. Checks this rank's sample `index`, and appends its bare record with these rows. */
bool kr_append_bare(kr_context *context, const kr_representation *representation,
                    const kr_data *data, int64_t index, bool value, bool forces, bool strain,
                    kr_ragged *bare);
/* Collective. From bare records to a model's records and its whole structures. Either may be NULL.
 */
bool kr_encode_bare(kr_context *context, const kr_model *model, const kr_ragged *bare,
                    kr_sharded *records, kr_sharded *structures);
bool kr_encode_atoms(kr_context *context, const kr_model *model, const kr_data *data,
                     kr_sharded *records, kr_sharded *structures);
bool kr_encode_training_atoms(kr_context *context, const kr_data *data, bool standardize,
                              kr_model *model);
bool kr_copy_atoms_encoder(kr_context *context, const kr_encoder *original, const bool *muted,
                           kr_encoder *copy);
bool kr_describe_atoms(kr_context *context, const kr_representation *self, const kr_data *data,
                       int64_t first, int64_t count, double *features);

/* forces.c */
bool kr_append_structure(kr_context *context, const kr_model *model, const kr_data *data,
                         int64_t index, kr_labelled labels, kr_ragged *records,
                         kr_ragged *gradients);
bool kr_structure_forces_from_rows(kr_context *context, const kr_model *model, const kr_data *data,
                                   int64_t index, const double *values, double *forces,
                                   double *virial);
/* The forces and the virial that a gradient by a structure's degrees of freedom is, times `factor`.
 * Either may be NULL. */
void kr_dofs_to_forces(int64_t atoms, const double *dofs, double factor, double *forces,
                       double *virial);

/* centers.c, file.c, evaluator.c, reach.c and defaults.c, in that order */
bool kr_draw_atoms(kr_context *context, kr_pool *pool, const kr_model *model, const kr_data *data,
                   int64_t most, uint64_t seed, kr_center_candidates *self);
bool kr_write_atoms(kr_context *context, kr_store *store, const kr_model *model);
bool kr_read_atoms(kr_model_reader self, kr_model *model);
kr_evaluator *kr_atoms_evaluator(kr_context *context, const kr_model *model, bool for_batches);
bool kr_measure_atomic_reach(kr_context *context, kr_model *model);
void kr_note_long_job(const kr_context *context, const kr_model *model, const kr_job *job);
