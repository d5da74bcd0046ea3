/* The atoms and periodic images within a cutoff of each atom, in time linear in the atoms. Nothing
 * here allocates. */
#pragma once

#include "data/data.h"

/* Diamond has 380 within 8 angstrom. */
enum { KR_MOST_NEIGHBORS = 1024 };

typedef struct {
  double offset[3]; /* from the central atom */
  double distance;
  int32_t atom, type; /* the caller sets the type */
} kr_neighbor;

typedef struct {
  int64_t atoms;
  int periodic;
  double cutoff, cell[9];
  int64_t bins[3], reach[3];
  double *wrapped;
  int64_t *bin_of, *first, *next; /* chains of the atoms whose bins hash alike */
} kr_finder;

/* In doubles. */
static inline int64_t kr_finder_size(int64_t atoms) {
  return 6 * atoms;
}

/* Uses the positions, the cell and its periodicity. Returns NULL, or what is wrong with those. */
const char *kr_finder_start(const kr_sample *structure, double cutoff, double *work,
                            kr_finder *self);

/* Returns their number, or -1 past KR_MOST_NEIGHBORS. */
int64_t kr_find_neighbors(const kr_finder *self, int64_t atom, kr_neighbor *found);
