/* Writing samples back, with their features or predictions. Collective; whole or not at all. */
#pragma once

#include "data/data.h"
#include "io/store.h"

enum { KR_FEATURES_FORMAT = 1, KR_MATRIX_FORMAT = 1, KR_PREDICTIONS_FORMAT = 1 };

/* Fills the features of this rank's samples first up to first + count. Collective. */
typedef bool (*kr_feature_source)(kr_context *context, void *user, int64_t first, int64_t count,
                                  double *features);

/* A file that kr_data_read gives back whole: structures, columns, arrays and units, with these
 * features and this `representation`. The features are asked for a slab at a time. With `per_atom`
 * each atom has a row of them, and the file gives back the structures alone. */
bool kr_write_feature_file(kr_context *context, const kr_data *data, const json_t *representation,
                           int64_t feature_count, bool per_atom, kr_feature_source source,
                           void *user, const char *path);

/* More numbers for each sample, under a plain name of ours. */
typedef struct {
  const char *name;
  int64_t width;
  const double *values; /* samples x width */
} kr_extra;

/* Results for all the samples of a data set, on every rank. */
typedef struct {
  const json_t *labels;        /* names */
  const double *values;        /* samples x labels; NULL, as are the names, for extras alone */
  const double *forces;        /* all atoms x 3, per length unit of the input; or NULL */
  const double *atom_energies; /* or NULL */
  const char *energy_unit;     /* or NULL */
  int extra_count;
  const kr_extra *extras;
} kr_results;

/* Fails unless the extension of `path` names a format that can hold results for these data. */
bool kr_check_results_path(kr_context *context, const kr_data *data, const char *path);
bool kr_write_results(kr_context *context, const kr_data *data, const kr_results *results,
                      const char *path);

/* The dataset "atom_counts". */
bool kr_write_atom_counts(kr_context *context, kr_store *store, const kr_data *data);

/* Local. Adds a frame to an extended XYZ file. */
bool kr_append_frame(kr_context *context, const char *path, const kr_sample *frame,
                     double extrapolation);
