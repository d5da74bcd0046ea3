/* Samples as rows of features, for every kind that describes a sample by one vector. All are
 * collective. */
#pragma once

#include "interface/kind.h"

/* kr_kind.compute_rows, for features that the data hold as a matrix. */
bool kr_stored_rows(kr_context *context, const kr_representation *self, const kr_data *data,
                    int64_t first, int64_t count, kr_feature_sink sink, void *user);

/* The steps of interface/kind.h, for a kind that has `compute_rows`. */
bool kr_describe_rows(kr_context *context, const kr_representation *self, const kr_data *data,
                      int64_t first, int64_t count, double *features);
bool kr_encode_training_rows(kr_context *context, const kr_data *data, bool standardize,
                             kr_model *model);
bool kr_encode_rows(kr_context *context, const kr_model *model, const kr_data *data,
                    kr_sharded *records, kr_sharded *queries);
bool kr_mute_features(kr_context *context, const kr_encoder *original, const bool *muted,
                      kr_encoder *copy);
kr_operator *kr_rows_operator(kr_context *context, const kr_model *model, const kr_sharded *on);
bool kr_write_rows(kr_context *context, kr_store *store, const kr_model *model);
bool kr_read_rows(kr_model_reader self, kr_model *model);
