/* What the parts of a model's file are read and written with. All are collective. */
#pragma once

#include "interface/model.h"

typedef struct {
  kr_context *context;
  kr_store *store;
  const char *path;
} kr_model_reader;

/* Unless the condition holds on every rank, fails with "the file's `name` is damaged". */
bool kr_require(kr_model_reader self, bool condition, const char *name);

/* A whole dataset, which must have this shape and be finite. NULL on failure. */
void *kr_read_array(kr_model_reader self, kr_pool *pool, const char *name, kr_element_type type,
                    int64_t rows, int64_t columns);

/* The datasets "records" and "lengths". No record that is read may be longer than `features`. */
bool kr_write_records(kr_context *context, kr_store *store, const kr_sharded *records);
bool kr_read_records(kr_model_reader self, int64_t features, kr_sharded *records);

/* Copies records to or from the rows of a dataset that is `width` wide, padded with zeros. */
bool kr_move_records(kr_context *context, kr_store *store, const char *name,
                     const kr_sharded *records, int64_t width, bool writing);
