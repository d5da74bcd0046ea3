/* The kernel and its derivatives between two small groups of atoms of one element.
 *
 * As in molecule/response.h, a source is a point with a weight and a direction, and its response at
 * a query is a value and a gradient. Points are rows of `width` doubles, a multiple of 8. */
#pragma once

#include "kernel/dispatch.h"
#include "kernel/function.h"

/* The most atoms on either side; and the gradients and rows that are contracted together. */
enum { KR_GROUP = 128, KR_SLOTS = 8, KR_BUNDLE = 3 };

/* Arrays over both sides have a row of `span` doubles for each source. */
typedef struct {
  kr_kernel kernel;
  int64_t width, count, span; /* of the queries, and that as a multiple of 8 */
  const double *queries, *sources;
  double floor; /* squared distances up to this are not `nearest` */
  alignas(64) double norms[KR_GROUP];
  double nearest[KR_GROUP];
  double values[KR_GROUP * KR_GROUP], first_derivatives[KR_GROUP * KR_GROUP],
      second_derivatives[KR_GROUP * KR_GROUP];
  double factors[2 * KR_GROUP * KR_GROUP];
  double work[]; /* the queries transposed, then the gathered sources: 3 x KR_GROUP points */
} kr_coupling;

/* In doubles. */
static inline int64_t kr_coupling_size(int64_t width) {
  return (int64_t)(sizeof(kr_coupling) / sizeof(double)) + 3L * KR_GROUP * width;
}

void kr_set_queries(kr_coupling *self, kr_kernel kernel, int64_t width, const double *points,
                    int64_t count);

/* Some of the coupled sources. */
typedef struct {
  int64_t first, count;
  const int32_t *places; /* from `first`; NULL for a run */
  double weight;         /* of each, if `weights` is NULL */
  const double *weights;
  const double *directions; /* or NULL */
  const double *offsets;    /* each direction times its point */
} kr_excitation;

/* Up to KR_BUNDLE rows of K, each with a direction at the same few queries. */
typedef struct {
  int64_t rows, count;
  const int32_t *places;
  const double *directions; /* rows x count x width */
} kr_bundle;

typedef struct {
  /* Takes the sources, with their squared norms, and lowers `nearest`. */
  void (*couple)(kr_coupling *self, const double *points, const double *norms, int64_t count,
                 bool with_gradients);
  /* Adds to `span` values. Unless NULL, each query's gradient is added to or set. */
  void (*excite)(kr_coupling *self, const kr_excitation *row, double *values, double *gradients,
                 bool adds);
  /* entries[KR_SLOTS i + j]: the gradients of slot j along row i of the bundle. */
  void (*contract)(const kr_bundle *bundle, int64_t width, const double *gradients,
                   int64_t slot_step, double *entries);
} kr_coupling_loops;

KR_DECLARE_SIMD(kr_coupling_loops, kr_coupling_loops_for)
