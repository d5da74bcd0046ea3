/* What the values of a data set tell about their meaning. Each function is collective, and fills a
 * part of the schema's kr_findings. `labels` are the names of those to learn, or NULL. */
#pragma once

#include "data/data.h"

/* Where several columns of a table might be the label, takes the one that the others determine. */
bool kr_find_label(kr_context *context, const kr_options *options, kr_data *data);

/* A running index among the features. */
bool kr_find_row_number(kr_context *context, const kr_options *options, const json_t *labels,
                        kr_data *data);

/* The weights and uncertainties in files for MACE, GAP and NEP. */
bool kr_find_weight_keys(kr_context *context, const kr_options *options, const json_t *labels,
                         kr_data *data);

/* Placeholders, and labels, forces and stresses that are orders of magnitude off. */
bool kr_find_outliers(kr_context *context, const json_t *labels, kr_data *data);

/* Whether each label grows with the number of atoms. */
bool kr_find_extensive(kr_context *context, const json_t *labels, kr_data *data);
