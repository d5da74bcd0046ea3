/* What is taken off a label before the kernel learns it. */
#pragma once

#include "interface/kind.h"

/* Collective, as are all. A baseline is a JSON object: its `kind` as the user names it, and any of
 * a `constant`, a value for each of some `elements`, the list of those that are `isolated`, and the
 * `key` of a column.
 *
 * Fits to this rank's values, with these weights. Unless `atoms` is NULL, an element that
 * comes as an isolated atom, as that representation sees it, gets that atom's value. NULL on
 * failure. */
json_t *kr_baseline_fit(kr_context *context, const kr_data *data, const char *kind,
                        const kr_representation *atoms, const double *values,
                        const double *weights);

/* Adds the constant and the elements of another. */
void kr_baseline_join(const kr_context *context, json_t *baseline, const json_t *other);

/* Adds `sign` times the baseline to this rank's values. A key's column is multiplied by `unit`. */
bool kr_baseline_add(kr_context *context, const json_t *baseline, const kr_data *data, double sign,
                     double unit, double *values);

/* Not collective. Whether a kind names a column; and any other baseline's value for these atoms. */
bool kr_baseline_is_key(const char *kind);
double kr_baseline_of(const json_t *baseline, int64_t atoms, const double *numbers);
