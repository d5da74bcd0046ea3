/* Lists in the text of an option. */
#pragma once

#include "base/context.h"

typedef struct {
  char text[256];
} kr_word;

/* Moves the next item between commas, less its outer blanks, from `*rest` to `word`. False if there
 * is none. */
bool kr_next_item(const char **rest, kr_word *word);

/* Positive numbers as "A,B,C" or, evenly spaced in their logarithm, "LOW:HIGH:COUNT". Returns how
 * many differ, in ascending order; or 0 after a failure. */
int kr_parse_series(kr_context *context, const char *option, const char *text, int most,
                    double *values);

/* Marks the index "N" or the indices "FIRST-LAST". Fails unless they are below `count`. */
bool kr_mark_range(kr_context *context, const char *option, const char *text, int64_t count,
                   bool *marks);

/* With a point for the decimal mark, whatever the locale of the program that calls us. */
double kr_strtod(const char *text, char **end);
