/* Parsers of text formats. They are serial, and make no MPI call. */
#pragma once

#include "io/lines.h"

typedef struct {
  size_t state_size;
  /* Sets up zeroed state, from lines that can still be rewound. */
  bool (*start)(void *state, kr_lines *lines);
  /* Appends one sample. False at the end, or after a failure. */
  bool (*next)(void *state, kr_ragged *records);
  /* Frees what the state holds, also if `start` failed. */
  void (*release)(void *state);
} kr_parser;

extern const kr_parser kr_xyz_parser, kr_csv_parser;

/* Whether the first lines are those of an XYZ frame. Rewinds. */
bool kr_looks_like_xyz(kr_lines *lines);
