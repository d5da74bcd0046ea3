/* A model, and fitting one with given settings. */
#ifndef KR_MODEL_MODEL_H
#define KR_MODEL_MODEL_H

#include "model/encoder.h"
#include "neighbors/search.h"
#include "solve/cost.h"

/* For a weight of zero: the row then counts for nothing, and is still within fp32. */
constexpr double KR_LARGEST_RIDGE = 1e30;

/* For each of Voigt's components of a virial: zero to take it as the file has it, one more than its
 * place in the file, or KR_LEFT_OUT. */
typedef struct {
  int8_t sources[6];
} kr_tensor_order;
enum { KR_LEFT_OUT = -1 };

/* What defines a model beyond the user's options. */
typedef struct {
  char representation[KR_LONGEST_NAME];
  bool standardize;
  kr_kernel kernel;
  double lambda;
  double energy_row_weight; /* beside forces, for energies with few digits; zero stands for 1 */
  kr_tensor_order virial_order;
} kr_settings;

struct kr_model {
  kr_encoder encoder;
  json_t *labels, *baselines; /* one for each label */
  const char *energy_unit;    /* or NULL */
  double length_in_angstrom;  /* of the training data's unit */
  bool learns_energy;         /* as its first label, whatever that is called */
  bool has_key_baseline;      /* for its first label */
  bool fits_energy, fits_forces, fits_virial;
  double energy_row_weight;     /* of kr_settings; only training sets it */
  kr_tensor_order virial_order; /* the same */
  json_t *states;               /* of data/states.h, or NULL */
  kr_kernel kernel;
  kr_spread records;
  kr_spread geometry; /* the operator's records, if not those: of kernel/forces.h or structure.h */
  int64_t *ids;       /* each record's place in the training data */
  kr_operator *op;
  kr_rows rows;
  /* KR_AUTO for an exact model. One of KR_NYSTROM keeps its centres as its samples, and fits
   * nothing more. One of KR_LOCAL has its labels as coefficients. */
  kr_solver approximation;
  int64_t neighbors;      /* that each prediction is fitted to, or zero */
  kr_graph *graph;        /* of the records, or NULL */
  kr_operator *distances; /* to search with, for KR_LOCAL */
  /* The arrays are whole on every rank. */
  double *coefficients; /* rows x labels */
  double *ridge;        /* what each row added to the diagonal */
  /* With forces on one molecule, all the rows of a sample fold into one source of
   * kernel/response.h. Else NULL. */
  double *folded;      /* each sample's weight */
  double *slopes;      /* samples x features, row-major */
  double reach;        /* see kr_measure_reach */
  json_t *history;     /* how it was made */
  json_t *calibration; /* of study/variance.h, or NULL */
  kr_pool pool;
};

static inline bool kr_is_atomic(const kr_model *model) {
  return model->encoder.representation.is_atomic;
}

static inline bool kr_fits_slopes(const kr_model *model) {
  return model->fits_forces || model->fits_virial;
}

/* What is to be learnt, on every rank. Starts as `{}`. */
typedef struct {
  double *values;     /* rows x labels, less the baselines */
  double *weights;    /* a row's ridge is lambda over this */
  double *components; /* zero for a label's row, -1 for a virial's; else the Cartesian forces that
                         it stands for */
  double *omitted; /* without forces: as `values`, for the labels that those leave out as zeros */
  /* With forces: each sample's energy less the baseline, NaN if it has none or no weight */
  const double *energies, *sample_weights;
  kr_pool pool;
} kr_targets;

/* Collective, as are all. A model with everything but its coefficients. Destroy it, and release the
 * targets' pool, also after a failure. */
bool kr_model_prepare(kr_context *context, const kr_data *data, const kr_options *options,
                      const json_t *labels, kr_settings settings, kr_model **model,
                      kr_targets *targets);

/* Makes the operator and the rows. The metric must be the encoder's. */
bool kr_model_set_kernel(kr_context *context, kr_model *model, kr_kernel kernel);

/* The same for other data, with all that does not depend on the labels taken from `parent`: its
 * scaling, symmetry and kernel. Features that are `muted`, unless that is NULL, count for nothing.
 */
bool kr_model_derive(kr_context *context, const kr_model *parent, const kr_data *data,
                     const kr_options *options, const bool *muted, kr_model **model,
                     kr_targets *targets);

/* Sets the model's ridge, and returns its equations. Not collective. */
kr_system kr_model_system(kr_model *model, const kr_targets *targets, double lambda, uint64_t seed);

/* The records of other samples, in their order, of which the operator takes the value rows. */
bool kr_model_queries(kr_context *context, const kr_model *model, const kr_data *data,
                      kr_spread *records);

/* The distance between features, at the nearest symmetric image. NULL on failure; release it with
 * kr_free. */
kr_operator *kr_model_distances(kr_context *context, const kr_model *model);

/* The median distance between some of the model's samples, or 1 if they are all equal; for a sum
 * over atoms, the typical one between those. */
bool kr_typical_distance(kr_context *context, const kr_model *model, double *distance);

/* Fills `folded` and `slopes`. */
bool kr_model_fold(kr_context *context, kr_model *model);

/* Without fitted energies, sets the constants that forces leave open. The sum of `columns` with
 * these coefficients is what has been learnt. */
bool kr_fit_offset(kr_context *context, kr_model *model, const kr_data *data,
                   const kr_targets *targets, kr_rows columns, const double *coefficients);

/* Completes a model of these data that has its coefficients. */
bool kr_model_finish(kr_context *context, kr_model *model, const kr_data *data,
                     const kr_targets *targets);

/* NULL if the model gives continuous forces, else why not. Not collective. */
const char *kr_lacks_forces(const kr_model *model);

#endif
