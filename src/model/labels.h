/* What a model is to learn: labels less their baselines, forces, and weights. */
#pragma once

#include "model/records.h"

/* Collective, as are all. As kr_label_names, but structures may carry forces alone. */
json_t *kr_training_labels(kr_context *context, const kr_data *data, const kr_spec *spec);

/* Decides whether the model fits energies, forces and virials. */
bool kr_choose_fit(kr_context *context, const kr_data *data, const kr_spec *spec, kr_model *model);

/* The option's, or the default for this label. Not collective. */
const char *kr_baseline_kind(const kr_model *model, const kr_data *data, const kr_spec *spec,
                             int64_t label);

/* Fits the baselines, and fills the targets for the model's samples and rows. */
bool kr_collect_targets(kr_context *context, kr_model *model, const kr_data *data,
                        const kr_spec *spec, kr_targets *targets);

/* Fills zeros, for all the model's rows, as kr_targets has its `components`. */
void kr_count_components(const kr_context *context, const kr_model *model, double *components);
