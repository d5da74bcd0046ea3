/* Text and numbers for a page. Like all of this layer, it counts on page.c for the C locale. */
#pragma once

#include "base/context.h"

#include <stdio.h>

/* Plain UTF-8, not yet escaped. */
typedef struct {
  char text[256];
} kr_phrase;

/* Cut short if long, between characters. */
kr_phrase kr_phrase_of(const char *format, ...) KR_PRINTF(1);

/* At most `length` characters, with an ellipsis if there were more. NULL gives "". */
kr_phrase kr_shorten(const char *text, int length);

/* Rounded to significant digits, with true minus signs and a short exponent. */
kr_phrase kr_rounded(double value, int digits);

/* Writes text so that it stays text, between tags or in a quoted attribute. */
void kr_write_escaped(FILE *out, const char *text);

/* NaN, or the fallback, for a value that is absent or of another type. */
double kr_number_in(const json_t *object, const char *key);
const char *kr_text_in(const json_t *object, const char *key, const char *fallback);

/* The unit of forces, or "" if that of energy is NULL or empty. */
kr_phrase kr_force_unit(const char *energy_unit, const char *length_unit);
