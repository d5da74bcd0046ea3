/* Finding labels, weights and features among the columns of data. A name matches exactly or, if
 * that is unambiguous, in any letter case. Results are the same on every rank. */
#pragma once

#include "data/quantities.h"

/* The key by which extended XYZ files usually sort their structures into kinds. */
#define KR_USUAL_GROUP_KEY "config_type"

/* The array of the atoms' masses in dalton, where they are not the standard ones. */
#define KR_MASSES "masses"

/* The index of a column, or -1. */
int64_t kr_column_find(const kr_data *data, const char *name);

/* The names of the columns of one of the schema's kinds. */
json_t *kr_columns_of_kind(const kr_data *data, const char *kind);

/* Fails locally because there is no such column, with the names of those there are. */
bool kr_fail_no_column(kr_context *context, const kr_data *data, const char *name);

/* The names that suggest a label, likeliest first; they end with NULL. */
extern const char *const kr_usual_labels[];

/* For names such as id, index and mol_id. */
bool kr_is_index_name(const char *name);

/* Whether a column is the y of x, y and more columns. */
bool kr_is_coordinate(const kr_data *data, int64_t column);

/* Whether a column is a label, a baseline or ignored; and, for the second, the weight or the group.
 */
bool kr_is_label_or_ignored(const kr_data *data, const json_t *labels, const kr_options *options,
                            int64_t column);
bool kr_has_other_role(const kr_data *data, const json_t *labels, const kr_options *options,
                       int64_t column);

/* The label to learn when none is asked for, in a list that is empty if none is evident. */
json_t *kr_evident_labels(const kr_data *data);
/* The same by its name alone, for samples that may have no label at all. */
json_t *kr_labels_by_name(const kr_data *data);

/* The names of the labels to learn: those asked for, or the data's evident label. The name of a
 * two-dimensional array y stands for its columns y[0], y[1], ... NULL on failure. */
json_t *kr_label_names(kr_context *context, const kr_data *data, const kr_name_list *asked);

/* Collective. The names of a table's feature columns: all that hold numbers, but for the labels,
 * the weight, the group, baseline keys and those that the options ignore. NULL on failure. */
json_t *kr_feature_names(kr_context *context, const kr_data *data, const json_t *labels,
                         const kr_options *options);

/* Collective. The named columns of this rank's samples: values[sample * stride + name]. Fails, with
 * the line and the cause, on a value that is not a finite number. With `allow_missing`, a sample
 * that lacks a value, or has NaN, gets NaN. */
bool kr_columns_read(kr_context *context, const kr_data *data, const json_t *names,
                     bool allow_missing, double *values, int64_t stride);

/* Collective. One column for all samples, on every rank. Fails as kr_columns_read does. */
bool kr_column_gather(kr_context *context, const kr_data *data, const char *name,
                      bool allow_missing, double *values);

/* Collective. The same with the cells as they are, text and missing ones too. */
void kr_cells_gather(const kr_context *context, const kr_data *data, int64_t column, double *cells);

/* Collective. Groups the samples by the number or text in a column. groups[i], for all samples and
 * on every rank, indexes the returned names; samples that lack it form one group. NULL on failure.
 */
json_t *kr_column_groups(kr_context *context, const kr_data *data, const char *name,
                         int64_t *groups);

/* Collective. Marks, among all samples, those that `rule` names as KEY=VALUE, or as a
 * VALUE of the usual group key. Fails if there is none. */
bool kr_mark_group(kr_context *context, const kr_data *data, const char *rule, bool *marks);

/* As kr_column_find, for an array. */
int64_t kr_array_find(const kr_data *data, const char *name);

/* True for forces and force, which name no method. */
bool kr_is_plain_forces_name(const char *name);

/* The index among the schema's arrays of the forces, or -1. */
int64_t kr_forces_find(const kr_data *data);
/* The same for the virial or, if there is none, for the stress. */
int64_t kr_virial_find(const kr_data *data);

/* A sample's values of an array and how many, or NULL and 0. Not checked for NaN. */
const double *kr_sample_values(const kr_sample *sample, int64_t array, int64_t *length);
/* The same if it has `length` of them; else NULL. */
const double *kr_sample_array(const kr_sample *sample, int64_t array, int64_t length);

/* The labels that will be learnt, as far as the options tell. NULL for wrong names, which fail only
 * in training. */
json_t *kr_likely_labels(kr_context *context, const kr_data *data, const kr_options *options);
