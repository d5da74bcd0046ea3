/* A quick model of a few structures, on one rank, to compare their labels with. */
#ifndef KR_TRAIN_PROBE_H
#define KR_TRAIN_PROBE_H

#include "model/predict.h"

typedef struct {
  /* Set by the caller, who leaves the rest zero */
  const char *fit;   /* as the option */
  bool needs_virial; /* of each structure, beside its label */
  int64_t fewest_samples, most_samples, most_atoms, most_rows;
  /* On rank 0; NULL if the structures are too few, or their model fails */
  const kr_predictions *predicted;
  /* Private */
  kr_data *subset;
  kr_model *model;
  kr_predictions own;
} kr_probe;

/* Collective. Predicts for the structures that it has fitted, with a model of the kind of `parent`.
 * Release it also after a failure. */
bool kr_probe_run(kr_context *context, const kr_data *data, const kr_options *options,
                  const kr_model *parent, kr_probe *self);
void kr_probe_release(kr_probe *self);

#endif
