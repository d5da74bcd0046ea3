/* A model, and fitting one with given settings. */
#ifndef KR_MODEL_MODEL_H
#define KR_MODEL_MODEL_H

#include "model/encoder.h"
#include "solve/system.h"

/* What defines a model beyond the user's options. Strings are borrowed. */
typedef struct {
  const char *representation;
  bool standardize;
  kr_kernel kernel;
  double lambda;
} kr_settings;

struct kr_model {
  kr_encoder encoder;
  json_t *labels, *baselines; /* one for each label */
  const char *energy_unit;    /* or NULL */
  double length_in_angstrom;  /* of the training data's unit */
  bool learns_energy;         /* as its first label, whatever that is called */
  bool has_key_baseline;      /* for its first label */
  bool fits_energy, fits_forces;
  kr_kernel kernel;
  kr_spread records;
  kr_spread geometry; /* while forces are being fitted: the records of kernel/forces.h */
  int64_t *ids;       /* each record's place in the training data */
  kr_operator *op;
  kr_rows rows;
  /* On every rank. Once finished, a model has one row for each sample, and what its forces
   * contribute is a direction in feature space, as in kernel/response.h. */
  double *coefficients; /* rows x labels */
  double *slopes;       /* samples x features, row-major; or NULL */
  double reach;         /* see kr_measure_reach */
  json_t *history;      /* how it was made */
  kr_pool pool;
};

/* What is to be learnt, on every rank. Starts as `{0}`. */
typedef struct {
  double *values;         /* rows x labels, less the baselines */
  double *weights;        /* a row's ridge is lambda over this */
  const double *energies; /* with forces: each sample's, less the baseline; NaN if it has none, or
                             no weight */
  kr_pool pool;
} kr_targets;

/* Collective, as are all. A model with everything but its coefficients. Destroy it, and release the
 * targets' pool, also after a failure. */
bool kr_model_prepare(kr_context *context, const kr_data *data, const kr_options *options,
                      const json_t *labels, kr_settings settings, kr_model **model,
                      kr_targets *targets);

/* Makes the operator and the rows. The metric must be the encoder's. */
bool kr_model_set_kernel(kr_context *context, kr_model *model, kr_kernel kernel);

/* The equations for these rows. `ridge` has room for one number a row. */
kr_system kr_targets_system(const kr_model *model, kr_rows rows, const kr_targets *targets,
                            double lambda, uint64_t seed, double *ridge);

/* Turns the solution for the rows into the model's lasting form. */
bool kr_model_finish(kr_context *context, kr_model *model, const kr_targets *targets);

/* NULL if the model gives continuous forces, else why not. Not collective. */
const char *kr_lacks_forces(const kr_model *model);

#endif
