/* How a sample is packed into a record of doubles. Local, unless it says otherwise.
 *
 * A record is: place, atom count, flags, column count; then the numbers, positions, cell, features,
 * columns and arrays of kr_sample. Features files hold records, so a change here is a change of
 * their format. */
#pragma once

#include "data/schema.h"
#include "data/sharded.h"

#include <math.h>
#include <string.h>

enum { KR_RECORD_HEADER = 4, KR_MAX_ATOMS = 10000000, KR_MAX_COLUMNS = 1000000 };

/* A view of one record. Positions and the cell are finite and in angstrom, and features are finite.
 * Arrays keep the units of the input. */
typedef struct {
  int64_t place; /* from 1 */
  int64_t atom_count;
  const double *numbers;   /* 1 to KR_LAST_ELEMENT */
  const double *positions; /* atom_count x 3 */
  const double *cell;      /* three row vectors, or NULL */
  int periodic;            /* bit i: periodic along vector i */
  const double *features;  /* schema.feature_count */
  int64_t column_count;    /* later columns of the schema are missing from this sample */
  const double *columns;   /* numbers, or NaNs that stand for a missing or a text cell */
  int64_t array_length;
  const double *arrays; /* for each array: its index in the schema, its length, its values */
} kr_sample;

/* A cell that holds no number is a quiet NaN with a payload that arithmetic never makes: 0 for a
 * missing value, and 1 + i for text i of the schema. */
constexpr uint64_t KR_CELL_TAG = 0x7ffc;
enum { KR_CELL_TAG_SHIFT = 48, KR_CELL_MISSING = -1, KR_CELL_NUMBER = -2 };

/* `text` is an index, or KR_CELL_MISSING. */
static inline double kr_text_cell(int64_t text) {
  uint64_t bits = KR_CELL_TAG << KR_CELL_TAG_SHIFT | (uint64_t)(text + 1);
  double cell;
  memcpy(&cell, &bits, sizeof cell);
  return cell;
}

static inline double kr_number_cell(double value) {
  return isnan(value) ? NAN : value;
}

/* The index of a cell's text, KR_CELL_MISSING or KR_CELL_NUMBER. */
static inline int64_t kr_cell_text(double cell) {
  uint64_t bits;
  memcpy(&bits, &cell, sizeof bits);
  if (bits >> KR_CELL_TAG_SHIFT != KR_CELL_TAG)
    return KR_CELL_NUMBER;
  return (int64_t)(bits ^ KR_CELL_TAG << KR_CELL_TAG_SHIFT) - 1;
}

static inline double kr_sample_cell(const kr_sample *sample, int64_t column) {
  return column < sample->column_count ? sample->columns[column] : kr_text_cell(KR_CELL_MISSING);
}

/* Bit i is set if vector i of the cell, which may be NULL, is not zero. Where nothing else says so,
 * a structure is periodic along those. */
int kr_spanned_axes(const double *cell);

bool kr_sample_append(kr_context *context, kr_ragged *records, const kr_sample *sample,
                      int64_t feature_count);
kr_sample kr_sample_view(const kr_ragged *records, int64_t index, int64_t feature_count);

/* Makes room for `length` values in all, so that appending copies nothing twice. */
bool kr_records_reserve(kr_context *context, kr_ragged *records, int64_t length);

/* Collective. kr_sharded_fetch of the records first up to first + count. */
bool kr_sharded_fetch_run(kr_context *context, const kr_sharded *sharded, int64_t first,
                          int64_t count, kr_ragged *fetched);

/* Multiplies the positions and the cell. */
void kr_record_scale(kr_ragged *records, int64_t index, double factor);

/* Whether a record without features, from a file, can be viewed and fits the schema. */
bool kr_record_is_sound(const kr_schema *schema, const kr_ragged *records, int64_t index);

static inline bool kr_is_whole(double value, double least, double most) {
  return value >= least && value <= most && value == floor(value);
}

/* The index of the first value that is not finite, or -1. */
int64_t kr_first_nonfinite(const double *values, int64_t count);

static inline bool kr_all_finite(const double *values, int64_t count) {
  return kr_first_nonfinite(values, count) < 0;
}
