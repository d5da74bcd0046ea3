/* The inner loops. kernel/simd/tiles.c is built for several instruction sets. */
#pragma once

#include "kernel/dispatch.h"
#include "kernel/packed.h"
#include "kernel/screen.h"

/* to[i] += sum over j of T[i, j] from[j], or the same with T transposed. */
typedef struct {
  const double *from;
  double *to;
} kr_flow;

/* out[i] = or += the sum over k of factors[i, k] vectors[k], with `width` a multiple of 8. */
typedef struct {
  int64_t rows, width, depth;
  const double *factors;
  int64_t row_step, depth_step;
  const double *vectors;
  int64_t vector_step;
  double *out;
  int64_t out_step;
  bool adds;
} kr_mixture;

typedef struct {
  /* The kernel between two packed blocks, column-major. Maps beyond the identity need blocks that
   * are not expanded. */
  void (*kernel)(kr_kernel kernel, kr_feature_maps maps, const kr_packed *rows,
                 const kr_packed *columns, double *tile, int64_t stride);
  /* Replaces values of the metric by the kernel's derivatives there. Their number is a multiple
   * of 8. */
  void (*derivatives)(kr_kernel kernel, int64_t count, double *distances);
  /* One vector through a tile and, unless `back.from` is NULL, one through its transpose. */
  void (*apply)(const double *tile, int64_t stride, int64_t rows, int64_t columns, kr_flow forth,
                kr_flow back);
  void (*mix)(const kr_mixture *job);
  void (*screen)(const kr_screening *job);
  kr_float_metric float_metrics[2]; /* for KR_SQUARED_EUCLIDEAN and KR_MANHATTAN */
} kr_tiles;

KR_DECLARE_SIMD(kr_tiles, kr_tiles_for)
