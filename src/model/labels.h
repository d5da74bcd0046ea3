/* What a model is to learn: labels less their baselines, forces, and weights. */
#ifndef KR_MODEL_LABELS_H
#define KR_MODEL_LABELS_H

#include "model/model.h"

/* Collective, as are all. As kr_label_names, but structures may carry forces alone. */
json_t *kr_training_labels(kr_context *context, const kr_data *data, const kr_options *options);

/* Decides whether the model fits energies, forces and virials. */
bool kr_choose_fit(kr_context *context, const kr_data *data, const kr_options *options,
                   kr_model *model);

/* The option's, or the default for this label. Not collective. */
const char *kr_baseline_kind(const kr_model *model, const kr_options *options, int64_t label);

/* A sample's forces in the data's energy unit per angstrom. False if it has none, and after a local
 * failure. Not collective. */
bool kr_read_forces(kr_context *context, const kr_data *data, const kr_sample *sample,
                    int64_t array, const kr_options *options, double *forces);

/* The same for its virial, from that or from its stress. Only a periodic structure has one. */
bool kr_read_virial(kr_context *context, const kr_data *data, const kr_sample *sample,
                    double *virial);

/* In the cube of the data's length unit; zero unless the structure is periodic. */
double kr_sample_volume(const kr_data *data, const kr_sample *sample);

/* Fits the baselines, and fills the targets for the model's samples and rows. */
bool kr_collect_targets(kr_context *context, kr_model *model, const kr_data *data,
                        const kr_options *options, kr_targets *targets);

#endif
