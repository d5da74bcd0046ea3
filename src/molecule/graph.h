/* Bond graphs, with atoms coloured by element: their automorphisms and isomorphisms, by nauty. A
 * graph is an atoms x atoms table of zeros and ones. One thread at a time. */
#pragma once

#include "data/data.h"

void kr_find_bonds(const kr_sample *molecule, uint8_t *bonds);

/* Permutations of atoms, one after another: atom i goes to images[i]. Starts as `{}`. */
typedef struct {
  int64_t atoms, count;
  int32_t *images;
} kr_permutations;

/* False after a local failure. */
bool kr_permutations_add(kr_context *context, kr_permutations *list, const int32_t *images);

typedef struct {
  double order;
  kr_permutations generators; /* the caller frees their images */
  int64_t least_moved;        /* an atom of the smallest orbit that moves, or -1 */
} kr_automorphisms;

/* Only atoms of equal colour are exchanged. With `bonds` NULL, all such exchanges count. */
bool kr_find_automorphisms(kr_context *context, int64_t atoms, const double *colours,
                           const uint8_t *bonds, kr_automorphisms *found);

/* Whether two graphs are the same up to order: then atom i of the first is atom order[i] of the
 * second. Also false after a local failure. */
bool kr_find_isomorphism(kr_context *context, int64_t atoms, const double *const colours[2],
                         const uint8_t *const bonds[2], int32_t *order);
