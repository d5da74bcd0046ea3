#include "base/sort.h"

#include "base/random.h"

#include <stdlib.h>

static int compare_indices(const void *left, const void *right) {
  int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
  return (a > b) - (a < b);
}

static int compare_keys(const void *left, const void *right, void *keys) {
  double a = ((const double *)keys)[*(const int64_t *)left];
  double b = ((const double *)keys)[*(const int64_t *)right];
  return a != b ? (a > b) - (a < b) : compare_indices(left, right);
}

void kr_sort_by_key(int64_t *indices, int64_t count, const double *keys) {
  qsort_r(indices, (size_t)count, sizeof *indices, compare_keys, (void *)keys);
}

void kr_order_by_key(int64_t *order, int64_t count, const double *keys) {
  for (int64_t i = 0; i < count; i++)
    order[i] = i;
  kr_sort_by_key(order, count, keys);
}

void kr_sort_indices(int64_t *indices, int64_t count) {
  qsort(indices, (size_t)count, sizeof *indices, compare_indices);
}

int64_t kr_interval_of(const int64_t *starts, int64_t count, int64_t value) {
  int64_t low = 0;
  while (count > 1) {
    int64_t half = count / 2;
    low += starts[low + half] <= value ? half : 0;
    count -= half;
  }
  return low;
}

void kr_shuffle(uint64_t seed, int64_t count, double *keys, int64_t *order) {
  for (int64_t i = 0; i < count; i++)
    keys[i] = kr_uniform(seed, (uint64_t)i);
  kr_order_by_key(order, count, keys);
}
