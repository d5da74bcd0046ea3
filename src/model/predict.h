/* Predictions for a data set. */
#pragma once

#include "io/write.h"
#include "model/model.h"

enum { KR_MOST_EXTRAS = 12 };

/* Arrays are whole on every rank, in the order of the data. */
struct kr_predictions {
  const kr_model *model;
  const kr_data *data;
  bool is_prediction;      /* by the model, unlike what cv and neighbors give */
  const char *energy_unit; /* of the values, or NULL */
  double *values;          /* samples x labels, row-major */
                           /* If the model has forces, else NULL; in the length unit of the data. */
  double *forces, *extrapolation;
  double *atom_energies, *core_energies; /* where the model has them, else NULL */
  int64_t *atom_starts;                  /* wherever there are numbers for atoms */
  double *variances;                     /* of a local model, in the kernel's units */
  int extra_count;
  kr_extra extras[KR_MOST_EXTRAS];
  kr_model *own_model; /* NULL unless they end with the predictions */
  kr_data *own_data;
  kr_pool pool;
};

/* Collective. As kr_predict, within another call. */
bool kr_make_predictions(kr_context *context, const kr_model *model, const kr_data *data,
                         const kr_options *options, kr_predictions **predictions);

/* Zeros for all samples, in the place of any extra of that name. NULL after a local failure. */
double *kr_add_extra(kr_context *context, kr_predictions *self, const char *name, int64_t width);

/* What to multiply a label by from one unit to another: NULL stands for the model's. */
double kr_label_factor(const kr_model *model, int64_t label, const char *from, const char *to);

/* Fails where it is doubtful that the data are in angstrom. */
bool kr_check_length_unit(kr_context *context, const kr_model *model, const kr_data *data);

/* Collective. Takes the data through the evaluator of a model that does not lack forces. `self` has
 * the model, the data and the unit. */
bool kr_predict_surface(kr_context *context, bool forces, kr_predictions *self);

/* Collective. Adds the extras "hessian" and "frequencies" to those. */
bool kr_predict_vibrations(kr_context *context, kr_predictions *self);

/* Collective. Adds the extras "virial" and "stress", if a structure is periodic. Each rank has put
 * the virials of its own samples among zeros. */
bool kr_add_stresses(kr_context *context, kr_predictions *self, const double *virials);
