/* What the files of the kind `molecule` share. It describes a whole molecule by one vector; with
 * inverse distances alone that is smooth, and has a symmetry group and forces.
 * interface/kind.h has the contract of each function that takes a model. */
#pragma once

#include "molecule/descriptor.h"
#include "molecule/symmetry.h"

enum { KR_MOST_PARTS = 4 };

/* The `own` of its representation. */
typedef struct {
  int part_count;
  const kr_descriptor *parts[KR_MOST_PARTS]; /* whose features are joined */
  kr_molecule molecule;                      /* empty unless a part needs fixed atoms */
  /* For a model that fits forces, else NULL: all the rows of each training sample, with their
   * coefficients, as one source of molecule/response.h. In the model's pool. */
  double *source_weights, *source_directions; /* samples; and samples x features, row-major */
} kr_molecule_state;

static inline kr_molecule_state *kr_molecule_state_of(const kr_model *model) {
  return model->encoder.representation.own;
}

/* features.c */
const char *kr_descriptor_name_at(int index);
bool kr_fit_descriptors(kr_context *context, const kr_data *data, const json_t *labels,
                        const kr_spec *spec, kr_representation *self);
bool kr_descriptors_from_json(kr_context *context, json_t *json, kr_representation *self);
bool kr_check_molecule(kr_context *context, const kr_representation *self, const kr_data *data,
                       const kr_sample *sample, int32_t *order);
bool kr_compute_descriptors(kr_context *context, const kr_representation *self, const kr_data *data,
                            int64_t first, int64_t count, kr_feature_sink sink, void *user);

/* forces.c */
bool kr_append_molecule(kr_context *context, const kr_model *model, const kr_data *data,
                        int64_t index, kr_labelled labels, kr_ragged *records,
                        kr_ragged *gradients);
bool kr_molecule_forces_from_rows(kr_context *context, const kr_model *model, const kr_data *data,
                                  int64_t index, const double *values, double *forces,
                                  double *virial);
bool kr_write_molecules(kr_context *context, kr_store *store, const kr_model *model);
bool kr_read_molecules(kr_model_reader self, kr_model *model);

/* evaluator.c */
bool kr_fold_molecules(kr_context *context, kr_model *model);
kr_evaluator *kr_molecule_evaluator(kr_context *context, const kr_model *model, bool for_batches);
bool kr_measure_molecule_reach(kr_context *context, kr_model *model);
