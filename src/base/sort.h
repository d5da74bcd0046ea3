/* Ordering and searching of indices. */
#pragma once

#include <stdint.h>

/* Sorts indices by ascending keys[index], and equal keys by index. */
void kr_sort_by_key(int64_t *indices, int64_t count, const double *keys);

/* Fills `order` with 0 up to count, sorted in that way. */
void kr_order_by_key(int64_t *order, int64_t count, const double *keys);

void kr_sort_indices(int64_t *indices, int64_t count);

/* Fills `order` with 0 up to count, in a random order. `keys` is work space. */
void kr_shuffle(uint64_t seed, int64_t count, double *keys, int64_t *order);

/* The last i below `count` with starts[i] <= value. */
int64_t kr_interval_of(const int64_t *starts, int64_t count, int64_t value);
