/* Lists of names, as JSON arrays of strings. Nothing here is collective. */
#pragma once

#include "base/context.h"

/* A JSON string of any bytes: where they are not UTF-8, "?" replaces each one beyond ASCII. */
json_t *kr_json_text(const char *text, size_t length);

/* The index of a text in `names`, where it is added if new. `lookup` maps each name to its index.
 * -1 after a failure. */
int64_t kr_intern(kr_context *context, json_t *names, json_t *lookup, const char *text,
                  size_t length);

static inline const char *kr_name_at(const json_t *names, int64_t index) {
  return json_string_value(json_array_get(names, (size_t)index));
}

static inline int64_t kr_name_count(const json_t *names) {
  return (int64_t)json_array_size(names);
}

/* Whether a name is, in any letter case, one of the choices, which end with NULL. */
bool kr_is_one_of(const char *name, const char *const *choices);

/* "a, b, c" for a message, cut short if long; or "none". */
typedef struct {
  char text[400];
} kr_names_text;
kr_names_text kr_format_names(const json_t *names);
