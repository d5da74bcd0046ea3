/* What predictions are compared with: the data's values, in the units of the predictions. */
#pragma once

#include "model/predict.h"

/* A normal error is within this many standard deviations nine times in ten. */
constexpr double KR_90_PERCENT = 1.6448536269514722;

/* Starts as `{}`. */
typedef struct {
  double count, absolute, squared, largest;
} kr_error_sums;

/* NaN counts for nothing. */
void kr_add_error(kr_error_sums *sums, double error);

/* The unit of a label's predictions, or NULL. */
const char *kr_label_unit(const kr_predictions *predictions, int64_t label);

/* Collective. One label of all samples, on every rank. With `allow_missing`, NaN where a sample or
 * the whole file lacks it. */
bool kr_true_labels(kr_context *context, const kr_predictions *predictions, int64_t label,
                    bool allow_missing, double *truth);

/* All the samples' force components, if both the predictions and the data have forces; else 0. */
int64_t kr_compared_forces(const kr_predictions *predictions);

/* Collective. Fills those, on every rank; NaN where a sample has none. */
bool kr_true_forces(kr_context *context, const kr_predictions *predictions,
                    const kr_options *options, double *forces);

/* Collective. The errors as a new object; `in_detail`, also by energy and by group. NULL on
 * failure. */
json_t *kr_score(kr_context *context, const kr_predictions *predictions, const kr_options *options,
                 bool in_detail);
