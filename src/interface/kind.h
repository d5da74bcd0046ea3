/* A kind of model: all that depends on what its samples are. The folders table, molecule and atoms
 * each fill one kr_kind, and model/representation.c lists them.
 *
 * A model's `records` are feature vectors. Its `structures` are what the kernel needs beyond those:
 * geometries, for forces or for sums over atoms. A function with a context is collective unless it
 * says otherwise. */
#pragma once

#include "interface/evaluator.h"
#include "interface/model_file.h"
#include "interface/spec.h"

/* One sample's labels, for its rows of the kernel matrix. */
typedef struct {
  bool has_energy;
  const double *forces, *virial; /* each may be NULL; a component that is unknown is NaN */
} kr_labelled;

/* What the centres of nystrom are chosen from. */
typedef struct {
  kr_sharded records; /* as the operator takes them, without force rows */
  int64_t *samples;   /* that each comes from */
} kr_center_candidates;

/* Features that a molecule has beyond those of the training molecules, which are all zero there. So
 * only their norm matters. */
typedef struct {
  double sum, sum_of_squares;
} kr_overflow;

static inline void kr_overflow_add(kr_overflow *overflow, double feature) {
  overflow->sum += feature;
  overflow->sum_of_squares += feature * feature;
}

/* Takes one sample's features, which are valid during the call. False after a local failure. */
typedef bool (*kr_feature_sink)(kr_context *context, void *user, int64_t sample,
                                const double *features, kr_overflow overflow);

struct kr_kind {
  /* ---- The representation ---- */
  /* The name of each of the kind's representations, and NULL past the last. */
  const char *(*name_at)(int index);
  bool takes_settings; /* after a name, as in "fchl19:rcut=5" */
  bool joins;          /* names may be joined, as in "coulomb+bob" */
  bool needs_structures;
  size_t own_size;
  /* Completes a representation that has its name, its composition and zeros in `own`. */
  bool (*fit)(kr_context *context, const kr_data *data, const json_t *labels, const kr_spec *spec,
              kr_representation *self);
  /* The same from a description that `to_json` has added to. Local; false if that is damaged. */
  bool (*from_json)(kr_context *context, json_t *json, kr_representation *self);
  void (*to_json)(const kr_representation *self, json_t *json); /* optional */
  void (*release)(void *own);                                   /* optional */
  /* Writes the features of this rank's samples from `first`: a row for each sample or, where atoms
   * are pooled, for each atom. With NULL for `features`, only checks that the samples can be
   * described. */
  bool (*describe)(kr_context *context, const kr_representation *self, const kr_data *data,
                   int64_t first, int64_t count, double *features);
  /* For a kind that takes its steps from table/rows.h. Computes the features of this rank's samples
   * from `first`, and gives them to the sink in order. */
  bool (*compute_rows)(kr_context *context, const kr_representation *self, const kr_data *data,
                       int64_t first, int64_t count, kr_feature_sink sink, void *user);
  /* Optional. Whether the sample is a lone atom, whose energy then fixes its element's baseline. */
  bool (*is_isolated_atom)(const kr_representation *self, const kr_sample *sample);

  /* ---- Records and their operator ---- */
  /* Fits the encoder to the training data, and makes the model's records and perhaps structures. */
  bool (*encode_training)(kr_context *context, const kr_data *data, bool standardize,
                          kr_model *model);
  /* Completes a copy of an encoder, which has the representation, the origin and the scale.
   * Features that are `muted`, unless that is NULL, then count for nothing. */
  bool (*copy_encoder)(kr_context *context, const kr_encoder *original, const bool *muted,
                       kr_encoder *copy);
  /* Encodes other samples, in their order: as `records`, and as `queries`, the form in which the
   * model's operator takes a sample to predict for. Either may be NULL. Both may be asked for only
   * where atoms are pooled.
   */
  bool (*encode)(kr_context *context, const kr_model *model, const kr_data *data,
                 kr_sharded *records, kr_sharded *queries);
  /* The operator on the model's records or its structures, whichever `on` is. NULL after a local
   * failure. */
  kr_operator *(*make_operator)(kr_context *context, const kr_model *model, const kr_sharded *on);
  /* Optional. The scale of the kernel's distances, where those are not between the records. */
  double (*typical_distance)(const kr_model *model);
  /* Optional. Draws at most `most` candidates that are parts of samples, and not whole ones. */
  bool (*draw_centers)(kr_context *context, kr_pool *pool, const kr_model *model,
                       const kr_data *data, int64_t most, uint64_t seed,
                       kr_center_candidates *candidates);

  /* ---- Storing and reporting ---- */
  bool (*write)(kr_context *context, kr_store *store, const kr_model *model);
  /* Reads the records and the structures, for a model that has its description and its encoder. */
  bool (*read)(kr_model_reader reader, kr_model *model);
  void (*summarize)(const kr_model *model, json_t *summary); /* optional */
  /* Optional. Before tuning, tells of a cheaper choice for a long job; before solving, warns of a
   * safeguard that the model will lack. */
  void (*note_long_job)(const kr_context *context, const kr_model *model, const kr_job *job);
  void (*warn_of_lacks)(const kr_context *context, const kr_model *model);

  /* ---- Structures and forces: needed only if the kind has smooth representations ---- */
  bool has_virials;
  /* Local. Fails, naming the cause, unless the structure can be described. Where the order of the
   * atoms matters, the model's atom i is then the structure's order[i]. */
  bool (*check)(kr_context *context, const kr_representation *self, const kr_data *data,
                const kr_sample *sample, int32_t *order);
  /* Local. Appends a record of this rank's sample `index` with rows for these labels, and to
   * `gradients` the values of its force and virial rows. */
  bool (*append_structure)(kr_context *context, const kr_model *model, const kr_data *data,
                           int64_t index, kr_labelled labels, kr_ragged *records,
                           kr_ragged *gradients);
  /* Makes the model's structures from such records, which it may take over. */
  bool (*keep_structures)(kr_context *context, kr_ragged *records, kr_model *model);
  int64_t (*atom_count)(const kr_model *model, const double *structure);
  /* Local. The reverse of `append_structure`: Cartesian forces and a virial from the values of a
   * training sample's rows. Sets only what the sample has rows for. */
  bool (*forces_from_rows)(kr_context *context, const kr_model *model, const kr_data *data,
                           int64_t index, const double *values, double *forces, double *virial);
  /* Optional. Derives from new coefficients what the evaluator needs. */
  bool (*take_coefficients)(kr_context *context, kr_model *model);
  /* NULL on failure. If `for_batches`, only its `evaluate_batch` may be called. */
  kr_evaluator *(*make_evaluator)(kr_context *context, const kr_model *model, bool for_batches);
  bool (*measure_reach)(kr_context *context, kr_model *model);
  /* A cheap representation for a trial fit to a few structures: to energies, and with forces. */
  const char *quick_representations[2];
};

/* Local, as are all below. These call the members above, with the checks that all kinds share. */
json_t *kr_representation_to_json(const kr_representation *self);
bool kr_representation_check(kr_context *context, const kr_representation *self,
                             const kr_data *data, const kr_sample *sample, int32_t *order);
bool kr_fail_no_structures(kr_context *context, const kr_representation *self, const kr_data *data);
bool kr_is_isolated_atom(const kr_representation *self, const kr_sample *sample);

/* NULL if the model gives continuous forces, else why not. */
const char *kr_lacks_forces(const kr_model *model);

/* A model's reach, from some training samples' distances to their nearest neighbours. `order` is
 * work space for as many. */
double kr_reach_from(const double *distances, int64_t count, int64_t *order);
