/* The keys of the input, as they are written beside results. Nothing here is collective. */
#pragma once

#include "io/write.h"

#include <stdio.h>

/* Goes before a key of the input that would pass for a result, as a reference energy would. */
#define KR_INPUT_PREFIX "input_"

bool kr_is_result_name(const kr_results *results, const char *name);

/* For a table of results: the names of the input's identifiers, and of its charge and spin. */
json_t *kr_identifying_columns(const kr_data *data, const kr_results *results);

/* For extended XYZ. Starts as `{}`, which keeps nothing. */
typedef struct {
  const kr_schema *schema;
  json_t *columns, *arrays; /* the name to write each under, or null */
} kr_kept_keys;

kr_kept_keys kr_keep_keys(const kr_schema *schema, const kr_results *results);
void kr_kept_keys_release(kr_kept_keys *self);

/* The rest of the value of Properties; the pairs of the comment; and the rest of an atom's line. */
void kr_put_kept_properties(FILE *file, const kr_kept_keys *self, const kr_sample *sample);
void kr_put_kept_pairs(FILE *file, const kr_kept_keys *self, const kr_sample *sample);
void kr_put_kept_columns(FILE *file, const kr_kept_keys *self, const kr_sample *sample,
                         int64_t atom);

/* A blank, the key, and the sign of equality. */
void kr_put_key(FILE *file, const char *prefix, const char *key);
