/* The second line of an XYZ frame: key=value pairs, or free text with numbers in it. */
#pragma once

#include "data/schema.h"
#include "io/lines.h"

/* Starts as `{}`, and serves one frame after another. */
typedef struct {
  kr_span properties; /* within the line; empty for plain XYZ */
  bool has_cell, is_qm9;
  int periodic;
  double cell[9];
  int64_t column_count, array_length; /* as in kr_sample */
  double columns[KR_MOST_KEYS], *arrays;
  json_t *array_lookup, *text_lookup;
} kr_xyz_comment;

bool kr_xyz_comment_parse(kr_xyz_comment *comment, kr_lines *lines, kr_span line);
void kr_xyz_comment_release(kr_xyz_comment *comment);

/* The index of an array in the schema, where it is added if new. -1 after a failure. */
int64_t kr_xyz_array_index(kr_xyz_comment *comment, kr_lines *lines, kr_span name);
/* The cell that stands for a text, which is added to the schema if new. */
bool kr_xyz_text_cell(kr_xyz_comment *comment, kr_lines *lines, kr_span text, double *cell);
/* Adds an array to the frame, for the caller to fill. NULL after a failure. */
double *kr_xyz_add_array(kr_xyz_comment *comment, kr_lines *lines, int64_t index, int64_t length);
