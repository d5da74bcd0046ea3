/* The lines of a text file, plain or gzipped, with any kind of line end. Serial. */
#pragma once

#include "data/data.h"
#include "io/span.h"

#include <zlib.h>

enum { KR_MAX_LINE = 64 << 20 };

typedef struct {
  kr_context *context;
  kr_schema *schema; /* names the file, and takes what a parser learns */
  int64_t number;    /* of the last line given, from 1 */
  bool can_rewind;   /* true at first; clear it to let the lines that are done be forgotten */
  gzFile file;
  int error; /* zlib's first */
  bool at_end;
  char *buffer;
  int64_t filled, line_start, next;
} kr_lines;

bool kr_lines_open(kr_context *context, kr_schema *schema, kr_lines *lines);
void kr_lines_close(kr_lines *lines);

/* False at the end, or after a failure. The line lasts until the next call. */
bool kr_lines_next(kr_lines *lines, kr_span *line);
/* As kr_lines_next, but gives the last line again with the next one joined to it. */
bool kr_lines_extend(kr_lines *lines, kr_span *line);

/* Goes back to the first line, without seeking, so that pipes work too. */
void kr_lines_rewind(kr_lines *lines);

/* Fails with the file and the current line. */
bool kr_lines_fail(const kr_lines *lines, const char *format, ...) KR_PRINTF(2);
