/* The header and the elements of one array in NumPy's .npy format. Serial. */
#pragma once

#include "io/catalog.h"

typedef struct {
  char kind; /* NumPy's letter: f, i, u, b, U, S, O and so on; V for a record */
  int64_t item_size;
  bool is_big_endian, is_column_major;
  int dimensions; /* may be more than the shape holds */
  int64_t shape[KR_MAX_DIMENSIONS];
} kr_npy_header;

/* Parses the Python dictionary that describes an array. */
bool kr_npy_parse_header(const char *text, kr_npy_header *header);

bool kr_npy_is_numeric(const kr_npy_header *header);
void kr_npy_convert(const kr_npy_header *header, const unsigned char *bytes, int64_t count,
                    double *values);

/* The one string of an array of kind U or S, as UTF-8. `text` needs item_size + 1 bytes. */
void kr_npy_text(const kr_npy_header *header, const unsigned char *bytes, char *text);
