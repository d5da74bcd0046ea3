#include "kernel/packed.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

double kr_norm(kr_metric metric, const double *features, int64_t length) {
  double norm = 0;
#pragma omp simd reduction(+ : norm)
  for (int64_t j = 0; j < length; j++)
    norm += metric == KR_MANHATTAN ? fabs(features[j]) : features[j] * features[j];
  return norm;
}

static kr_packed header_for(kr_packing packing, int64_t count, int64_t length) {
  if (!packing.expanded)
    return (kr_packed){.count = count, .length = packing.width};
  int64_t groups = kr_divide_up(kr_min(length, packing.width), KR_FEATURE_GROUP);
  int64_t group = KR_FEATURE_GROUP / (packing.quantum > 0 ? 2 : 1);
  return (kr_packed){count, groups * group, kr_round_up(kr_divide_up(groups, 64), 8),
                     group, true,           packing.quantum};
}

int64_t kr_packed_size(kr_packing packing, int64_t count, int64_t length) {
  kr_packed header = header_for(packing, count, length);
  return (int64_t)(sizeof header / sizeof(double)) +
         kr_divide_up(count, KR_PANEL) * kr_panel_size(&header);
}

kr_packed *kr_packed_start(kr_packing packing, int64_t count, int64_t length, double *memory) {
  kr_packed *packed = memset(memory, 0, (size_t)kr_packed_size(packing, count, length) * 8);
  *packed = header_for(packing, count, length);
  return packed;
}

/* Returns the norm of the rounded features. */
static double set_rounded(double quantum, const double *features, int64_t length, int32_t *target) {
  double scale = 1 / quantum;
  int64_t norm = 0;
  for (int64_t j = 0; j < length; j++)
    norm += target[j / 2 * 2 * KR_PANEL + j % 2] = (int32_t)(features[j] * scale);
  return quantum * (double)norm;
}

void kr_packed_set(kr_packing packing, kr_packed *packed, int64_t index, const double *features,
                   int64_t length) {
  double *target = (double *)kr_packed_features(packed, index);
  uint64_t *masks = (uint64_t *)kr_packed_masks(packed, index);
  int64_t shared = kr_min(length, packing.width);
  int64_t outside = packing.expanded ? 0 : shared;
  *(double *)kr_packed_norm(packed, index) =
      packing.quantum > 0 ? set_rounded(packing.quantum, features, shared, (int32_t *)target)
                          : kr_norm(packing.metric, features + outside, length - outside);
  /* Against b >= 0, a negative a is as far as zero is, plus what its norm holds. */
  double least = packing.expanded && packing.metric == KR_MANHATTAN ? 0 : -INFINITY;
  for (int64_t start = 0; start < shared; start += KR_FEATURE_GROUP) {
    uint64_t any = 0;
    for (int64_t j = start; j < kr_min(shared, start + KR_FEATURE_GROUP); j++) {
      if (packing.quantum == 0)
        target[j * KR_PANEL] = features[j] > least ? features[j] : least;
      any |= features[j] != 0;
    }
    int64_t group = start / KR_FEATURE_GROUP;
    if (packing.expanded)
      masks[group / 64] |= any << group % 64;
  }
}
