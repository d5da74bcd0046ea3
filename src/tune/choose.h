/* Choosing the settings that the user left open. */
#pragma once

#include "study/search.h"

/* The choices, likeliest first, with a sigma or lambda of zero where that is open. */
typedef struct {
  int count;
  kr_settings all[KR_MOST_FAMILIES];
} kr_candidates;

/* Collective, as are all. */
bool kr_list_candidates(kr_context *context, const kr_data *data, const kr_spec *spec,
                        kr_candidates *list);

/* The likeliest, without validation. Unless `as_in_training`, molecules are described whole: the
 * features of all their atoms are many times as large. */
bool kr_first_choice(kr_context *context, const kr_data *data, const kr_spec *spec,
                     bool as_in_training, kr_settings *choice);

/* A model of the samples' features and distances alone: they may have no labels yet. */
bool kr_describe_pool(kr_context *context, const kr_data *pool, const kr_spec *spec,
                      kr_model **model);

/* Beside a model, fails on options that would describe the samples otherwise, or if `asks_more`. */
bool kr_leaves_features_to_model(kr_context *context, const kr_options *options, bool asks_more);

/* Only a table's features depend on which columns are labels. NULL on failure. */
json_t *kr_labels_to_leave_out(kr_context *context, const kr_data *data, const kr_spec *spec);
