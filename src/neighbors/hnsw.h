/* hnswlib's graph of points, for C. Points are numbered from 0. */
#pragma once

#include "kernel/screen.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Of a point on each level, and twice as many on the lowest. */
enum {
  KR_LINKS = 16,
  KR_MOST_LEVELS = 32,
  KR_LONGEST_LINKS = (KR_LINKS + 1) * (KR_MOST_LEVELS + 1)
};

typedef struct kr_hnsw kr_hnsw;

/* Those that can fail give NULL or false, when memory is short. */
kr_hnsw *kr_hnsw_create(int64_t count, int64_t length, kr_float_metric metric, uint64_t seed);
void kr_hnsw_destroy(kr_hnsw *self);

/* Safe from several threads, after the first point. */
bool kr_hnsw_add(kr_hnsw *self, int64_t number, const float *point);

/* How many candidates a search keeps. */
void kr_hnsw_set_effort(kr_hnsw *self, int64_t effort);

/* Up to `count` points in any order. Returns how many, or -1. Safe from several threads. */
int64_t kr_hnsw_search(const kr_hnsw *self, const float *query, int64_t count, int64_t *numbers,
                       double *distances);

/* For each level of a point: how many links it has, and where they lead. Returns their length. */
int64_t kr_hnsw_links(const kr_hnsw *self, int64_t number, double *links);

/* In the place of adding, in the order of the numbers. The links must be sound. */
bool kr_hnsw_restore(kr_hnsw *self, const float *point, const double *links, int64_t length);

#ifdef __cplusplus
}
#endif
