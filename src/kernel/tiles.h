/* The inner loops. kernel/simd/tiles.c is built for several instruction sets. */
#ifndef KR_KERNEL_TILES_H
#define KR_KERNEL_TILES_H

#include "kernel/coupling.h"
#include "kernel/environment.h"
#include "kernel/packed.h"
#include "kernel/response.h"
#include "kernel/screen.h"
#include "represent/jacobian.h"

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
  const char *name;
  /* The kernel between two packed blocks, column-major. Maps beyond the identity need blocks that
   * are not expanded. */
  void (*kernel)(kr_kernel kernel, kr_feature_maps maps, const kr_packed *rows,
                 const kr_packed *columns, double *tile, int64_t stride);
  /* Turns values of the metric into the kernel's slopes there. Their number is a multiple of 8. */
  void (*slopes)(kr_kernel kernel, int64_t count, double *distances);
  /* One vector through a tile and, unless `back.from` is NULL, one through its transpose. */
  void (*apply)(const double *tile, int64_t stride, int64_t rows, int64_t columns, kr_flow forth,
                kr_flow back);
  /* Overwrites the sums of the response. */
  void (*respond)(const kr_source_space *space, const double *query, const double *sources,
                  int64_t panels, kr_response *response);
  /* entries[8 i + j]: the gradient in place j of a response, along the molecule's internal
   * coordinate i of represent/rigid.h. */
  void (*project)(kr_jacobian jacobian, int64_t rigid, const double *reflections,
                  const kr_response *response, double *entries);
  void (*mix)(const kr_mixture *job);
  void (*describe)(const kr_environment *job);
  /* Takes the sources, with their squared norms, and lowers `nearest`. */
  void (*couple)(kr_coupling *self, const double *points, const double *norms, int64_t count,
                 bool with_slopes);
  /* Adds to `span` values. Unless NULL, each query's gradient is added to or set. */
  void (*excite)(kr_coupling *self, const kr_excitation *row, double *values, double *gradients,
                 bool adds);
  /* entries[KR_SLOTS i + j]: the gradients of slot j along row i of the bundle. */
  void (*contract)(const kr_bundle *bundle, int64_t width, const double *gradients,
                   int64_t slot_step, double *entries);
  void (*screen)(const kr_screening *job);
  kr_float_metric float_metrics[2]; /* for KR_SQUARED_EUCLIDEAN and KR_MANHATTAN */
} kr_tiles;

/* The widest that the processor runs, but no wider than the variable KERNRIDGE_SIMD names. */
const kr_tiles *kr_tiles_best(void);

/* All that the processor runs, from the narrowest; NULL past the last. */
const kr_tiles *kr_tiles_available(int index);

#endif
