/* Whether a label is a sum over the atoms, as an energy is, or their mean, as a band gap is.
 * Nothing here is collective. */
#pragma once

#include "data/data.h"

typedef enum {
  KR_SURELY_MEAN,
  KR_LIKELY_MEAN,
  KR_UNKNOWN_SCALING,
  KR_LIKELY_SUM,
  KR_SURELY_SUM
} kr_scaling;

/* Forces and the values make it sure. Where those do not tell, as in structures of one size, the
 * name makes it likely. */
kr_scaling kr_label_scaling(const kr_data *data, const char *label, const kr_options *options);

/* The answer for one of the labels; where nothing tells, it goes with the others. */
bool kr_is_sum(const kr_data *data, const json_t *labels, int64_t label, const kr_options *options);

bool kr_mixes_sums_and_means(const kr_data *data, const json_t *labels, const kr_options *options);
