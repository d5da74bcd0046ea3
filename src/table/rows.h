/* Samples as rows of features, for every kind that describes a sample by one vector. All are
 * collective. */
#pragma once

#include "interface/kind.h"

/* Features that a molecule has beyond those of the training molecules, which are all zero there. So
 * only their norm matters. */
typedef struct {
  double sum, sum_of_squares;
} kr_overflow;

static inline void kr_overflow_add(kr_overflow *overflow, double feature) {
  overflow->sum += feature;
  overflow->sum_of_squares += feature * feature;
}

/* Takes one sample's features, which are valid during the call. False after a local failure. */
typedef bool (*kr_feature_sink)(kr_context *context, void *user, int64_t sample,
                                const double *features, kr_overflow overflow);

/* Computes the features of this rank's samples from `first`, and gives them to the sink in order.
 */
typedef bool (*kr_row_source)(kr_context *context, const kr_representation *self,
                              const kr_data *data, int64_t first, int64_t count,
                              kr_feature_sink sink, void *user);

/* The source of features that the data hold as a matrix. */
bool kr_stored_rows(kr_context *context, const kr_representation *self, const kr_data *data,
                    int64_t first, int64_t count, kr_feature_sink sink, void *user);

/* The steps of interface/kind.h, for the rows of a source. */
bool kr_describe_rows(kr_context *context, kr_row_source source, const kr_representation *self,
                      const kr_data *data, int64_t first, int64_t count, double *features);
bool kr_encode_training_rows(kr_context *context, kr_row_source source, const kr_data *data,
                             bool standardize, kr_model *model);
bool kr_encode_rows(kr_context *context, kr_row_source source, const kr_encoder *encoder,
                    const kr_data *data, kr_sharded *records, kr_sharded *queries);
bool kr_mute_features(kr_context *context, const kr_encoder *original, const bool *muted,
                      kr_encoder *copy);
kr_operator *kr_rows_operator(kr_context *context, const kr_model *model, const kr_sharded *on);
bool kr_write_rows(kr_context *context, kr_store *store, const kr_model *model);
bool kr_read_rows(kr_model_reader self, kr_model *model);
