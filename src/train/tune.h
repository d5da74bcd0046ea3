/* Finding good settings for a large set, by scans of growing subsets. */
#ifndef KR_TRAIN_TUNE_H
#define KR_TRAIN_TUNE_H

#include "train/setup.h"

/* Rounding in a large factorisation breaks down what is much below this. */
constexpr double KR_LEAST_LAMBDA = 1e-10;

/* Collective. Changes the settings of a setup that is prepared with the first candidate. Sigma and
 * lambda stay zero if the samples are too few. */
bool kr_tune(kr_context *context, const kr_data *data, const kr_options *options,
             const kr_candidates *candidates, kr_setup *setup);

#endif
