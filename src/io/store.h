/* Named arrays in an HDF5 file. Every call is collective. A name may have a group, as in "a/b",
 * which is made as needed. A dataset is written with a checksum, which is compared when it is first
 * read. */
#pragma once

#include "base/context.h"

typedef struct kr_store kr_store;

typedef enum { KR_FLOAT64, KR_INT64, KR_FLOAT32 } kr_element_type;

/* Of the HDF5 library. Not collective. */
json_t *kr_hdf5_version(void);

/* Starts a file whose attributes `kernridge` and `format_version` are `kind` and `version`. It
 * replaces `path` only at kr_store_commit. */
bool kr_store_create(kr_context *context, const char *path, const char *kind, int version,
                     kr_store **store);
bool kr_store_commit(kr_context *context, kr_store *store);

bool kr_store_open(kr_context *context, const char *path, kr_store **store);
/* As it was created, such as "model"; "" for a file that we did not write. */
const char *kr_store_kind(const kr_store *store);
/* Fails, with the remedy, unless the file is of this kind and at most this format version. */
bool kr_store_require(kr_context *context, const kr_store *store, const char *kind, int version);

/* Removes a new file that was not committed. Accepts NULL. */
void kr_store_close(kr_store *store);

/* Rank 0's JSON value, of any size, as the text of a scalar dataset. Reading gives NULL on failure.
 */
bool kr_store_write_json(kr_context *context, kr_store *store, const char *name,
                         const json_t *value);
json_t *kr_store_read_json(kr_context *context, kr_store *store, const char *name);

/* An attribute of the file that h5py gives as a str. */
bool kr_store_write_text(kr_context *context, kr_store *store, const char *name, const char *text);

/* Not collective. NULL if the file has no such attribute. */
json_t *kr_store_read_text(kr_context *context, const kr_store *store, const char *name);

/* A matrix, or with zero columns a vector. */
bool kr_store_define(kr_context *context, kr_store *store, const char *name, kr_element_type type,
                     int64_t rows, int64_t columns);
/* Fails unless `name` is a numeric matrix or (columns = 0) vector whose values the file holds. */
bool kr_store_shape(kr_context *context, kr_store *store, const char *name, int64_t *rows,
                    int64_t *columns);

/* Each rank moves its own run of whole rows, which may be empty. Every row is written once. */
bool kr_store_write_rows(kr_context *context, kr_store *store, const char *name, int64_t first,
                         int64_t count, const void *values);
bool kr_store_read_rows(kr_context *context, kr_store *store, const char *name,
                        kr_element_type type, int64_t first, int64_t count, void *values);

/* Defines and writes an array of 8-byte elements that every rank holds whole: each writes a share.
 */
bool kr_store_write_whole(kr_context *context, kr_store *store, const char *name,
                          kr_element_type type, int64_t rows, int64_t columns, const void *values);
/* Reads it on every rank. Fails unless it has this shape. */
bool kr_store_read_whole(kr_context *context, kr_store *store, const char *name,
                         kr_element_type type, int64_t rows, int64_t columns, void *values);
bool kr_store_has_shape(kr_context *context, kr_store *store, const char *name, int64_t rows,
                        int64_t columns);

/* Collective. False for a missing file too. Never fails. */
bool kr_is_hdf5(kr_context *context, const char *path);
