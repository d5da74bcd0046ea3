/* Rows of structures, packed by element with their sparse Jacobians. */
#pragma once

#include "atoms/basis.h"

/* Up to KR_GROUP atoms of one element in one piece: those that its rows depend on. */
typedef struct {
  int64_t first, count; /* among the element's atoms in the block */
  int64_t value_row;    /* in the block, or -1 */
  double weight;        /* of each atom in that row */
  int64_t bundles, bundles_at;
} kr_segment;

/* Followed by its places, the offsets of kr_excitation, and its directions. */
typedef struct {
  alignas(64) int64_t row; /* the first, in the block */
  int64_t rows, count;
} kr_bundle_header;

/* Places are in doubles from the start of the block. */
typedef struct {
  int64_t atoms, segments;
  int64_t points_at, norms_at, segments_at, bundles_at;
} kr_element_part;

typedef struct {
  alignas(64) int64_t pieces;
  int64_t rows;
  bool has_gradients;
  kr_element_part parts[KR_MOST_TYPES];
} kr_atomic_block;

/* In doubles. */
int64_t kr_atomic_block_size(const kr_basis *basis, const kr_piece *pieces, int64_t count);
int64_t kr_atomic_pack_scratch(const kr_basis *basis, int64_t atoms);

void kr_atomic_pack(const kr_basis *basis, const kr_piece *pieces, int64_t count, double *memory,
                    double *scratch);

/* A bundle where it is packed, and where the next one is. */
typedef struct {
  int64_t row;
  kr_bundle bundle;
  const double *offsets, *end;
} kr_packed_bundle;

static inline int64_t kr_bundle_size(const kr_bundle_header *header, int64_t width) {
  int64_t entries = header->rows * header->count;
  return (int64_t)(sizeof *header / sizeof(double)) +
         kr_round_up(kr_divide_up(header->count, 2) + entries, 8) + entries * width;
}

static inline kr_packed_bundle kr_bundle_at(const double *start, int64_t width) {
  const kr_bundle_header *header = (const kr_bundle_header *)start;
  const double *places = (const double *)(header + 1), *end = start + kr_bundle_size(header, width);
  return (kr_packed_bundle){header->row,
                            {header->rows, header->count, (const int32_t *)places,
                             end - header->rows * header->count * width},
                            places + kr_divide_up(header->count, 2),
                            end};
}
