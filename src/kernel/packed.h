/* Feature vectors laid out for the tiles: panels of 16 samples, interleaved feature by feature. */
#pragma once

#include "kernel/function.h"

enum { KR_PANEL = 16, KR_FEATURE_GROUP = 4 };

typedef struct {
  kr_metric metric;
  /* Expanded, a distance is two norms less twice a sum of products (of minima, for Manhattan). That
   * is faster and skips zeros, but loses digits far from the origin; and for Manhattan, one of the
   * two sides must have no negative feature. Else differences are summed directly. */
  bool expanded;
  int64_t width; /* features past it are zero on the other side */
  /* Zero, or for expanded Manhattan: features are rounded to multiples of it, and two of those
   * 32-bit integers take the place of a double. No norm may pass 2^31 of them. */
  double quantum;
} kr_packing;

/* The header of a flat block of doubles. Each panel has 16 norms, `mask_words` words with a bit for
 * each group of features that is not all zero, and `length` x 16 features. */
typedef struct {
  alignas(64) int64_t count;
  int64_t length, mask_words;
  int64_t group; /* doubles that a group of features takes */
  bool expanded;
  double quantum;
} kr_packed;

/* The metric between a vector and the origin. */
double kr_norm(kr_metric metric, const double *features, int64_t length);

/* In doubles, for `count` vectors of which the longest has `length` features. */
int64_t kr_packed_size(kr_packing packing, int64_t count, int64_t length);

/* Starts a block of zero vectors. */
kr_packed *kr_packed_start(kr_packing packing, int64_t count, int64_t length, double *memory);
void kr_packed_set(kr_packing packing, kr_packed *packed, int64_t index, const double *features,
                   int64_t length);

static inline int64_t kr_panel_size(const kr_packed *packed) {
  return KR_PANEL + packed->mask_words + KR_PANEL * packed->length;
}

/* The norm of vector `index`; its features follow the masks at steps of KR_PANEL. */
static inline const double *kr_packed_norm(const kr_packed *packed, int64_t index) {
  return (const double *)(packed + 1) + index / KR_PANEL * kr_panel_size(packed) + index % KR_PANEL;
}

static inline const double *kr_packed_features(const kr_packed *packed, int64_t index) {
  return kr_packed_norm(packed, index) + KR_PANEL + packed->mask_words;
}

static inline const uint64_t *kr_packed_masks(const kr_packed *packed, int64_t index) {
  return (const uint64_t *)(kr_packed_norm(packed, index - index % KR_PANEL) + KR_PANEL);
}

/* Permutations of features, the identity first: the kernel is the mean over them. */
typedef struct {
  int64_t count, width; /* each has `width` entries, a multiple of KR_FEATURE_GROUP */
  const int32_t *maps;
} kr_feature_maps;
