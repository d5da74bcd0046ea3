/* Pieces of text that are not copied and not terminated. */
#pragma once

#include "data/number.h"

#include <stdint.h>
#include <string.h>
#include <strings.h>

typedef struct {
  const char *start, *end;
} kr_span;

static inline size_t kr_span_length(kr_span span) {
  return (size_t)(span.end - span.start);
}

/* The arguments for "%.*s" that show the start of a span in a message. */
#define KR_SHOWN(span) (int)(kr_span_length(span) < 40 ? kr_span_length(span) : 40), (span).start

/* Control characters count too, such as the CR of a Windows line end. */
static inline bool kr_is_blank(char c) {
  return (unsigned char)c <= ' ';
}

/* Drops the blanks at the start. False if nothing is left. */
static inline bool kr_skip_blanks(kr_span *span) {
  while (span->start < span->end && kr_is_blank(*span->start))
    span->start++;
  return span->start < span->end;
}

static inline kr_span kr_trim(kr_span span) {
  if (kr_skip_blanks(&span))
    while (kr_is_blank(span.end[-1]))
      span.end--;
  return span;
}

/* Moves the next run without blanks from `rest` to `word`. False if there is none. */
static inline bool kr_next_word(kr_span *rest, kr_span *word) {
  kr_skip_blanks(rest);
  const char *end = word->start = rest->start;
  while (end < rest->end && !kr_is_blank(*end))
    end++;
  rest->start = word->end = end;
  return word->start < word->end;
}

/* Equality in any letter case. */
static inline bool kr_span_is(kr_span span, const char *text) {
  return kr_span_length(span) == strlen(text) && strncasecmp(span.start, text, strlen(text)) == 0;
}

static inline bool kr_span_number(kr_span span, double *value) {
  return kr_parse_number(span.start, span.end, '.', value);
}

static inline kr_span kr_span_of(const char *text) {
  return (kr_span){text, text + strlen(text)};
}
