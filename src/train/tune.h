/* Finding good settings for a large set, by scans of growing subsets. */
#ifndef KR_TRAIN_TUNE_H
#define KR_TRAIN_TUNE_H

#include "train/choose.h"

/* Rounding in a large factorisation breaks down what is much below this. */
#define KR_LEAST_LAMBDA 1e-10

/* Collective. Sigma and lambda stay zero if the samples are too few. `model`, `targets` and `job`
 * are those of the first candidate. */
bool kr_tune(kr_context *context, const kr_data *data, const kr_options *options,
             const kr_candidates *candidates, const kr_model *model, const kr_targets *targets,
             const kr_job *job, kr_settings *choice);

#endif
