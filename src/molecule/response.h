/* Derivatives of the kernel, all from one inner loop.
 *
 * A source is a point y with a weight e and a direction w. It stands for the function
 * e k(x, y) + w . grad_y k(x, y): a row of K, or all of a sample's rows folded with their
 * coefficients. Its response at a query x is that function's value and gradient. */
#pragma once

#include "kernel/dispatch.h"
#include "kernel/packed.h"
#include "molecule/jacobian.h"

/* Sources come in panels of eight, interleaved: weights, points, and (if any) directions. */
enum { KR_SOURCES = 8, KR_RESPONSE_BATCH = 24 /* panels and images in one pass */ };

typedef struct {
  kr_kernel kernel;
  kr_feature_maps maps;
  bool directed; /* the sources have directions */
} kr_source_space;

static inline int64_t kr_source_panel_size(const kr_source_space *space) {
  return KR_SOURCES * (1 + (space->directed ? 2 : 1) * space->maps.width);
}

/* Where a source's weight is. Its point and its direction follow at steps of KR_SOURCES. */
static inline int64_t kr_source_at(const kr_source_space *space, int64_t index) {
  return index / KR_SOURCES * kr_source_panel_size(space) + index % KR_SOURCES;
}

/* Sums of responses, apart for each SIMD lane, and work space. */
typedef struct {
  double value[KR_SOURCES];
  double nearest[KR_SOURCES]; /* the least squared distance that is above `floor` */
                              /* The caller sets these two */
  double floor;
  int64_t skips_gradient, padding[KR_SOURCES - 2];
  double gradient[][KR_SOURCES];
} kr_response;

/* In doubles: a kr_response with its gradient, and the work space after it. */
static inline int64_t kr_response_size(const kr_source_space *space) {
  return KR_SOURCES * (3 + space->maps.width + 2 * (space->maps.count + KR_RESPONSE_BATCH));
}

/* The total over the places: returns the value, and fills the gradient. */
static inline double kr_response_total(const kr_response *response, int64_t width,
                                       double *gradient) {
  double value = 0;
  for (int lane = 0; lane < KR_SOURCES; lane++)
    value += response->value[lane];
  for (int64_t k = 0; k < width; k++) {
    const double *lanes = response->gradient[k];
    gradient[k] = ((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) +
                  ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7]));
  }
  return value;
}

typedef struct {
  /* Overwrites the sums of the response. */
  void (*respond)(const kr_source_space *space, const double *query, const double *sources,
                  int64_t panels, kr_response *response);
  /* entries[8 i + j]: the gradient in place j of a response, along the molecule's internal
   * coordinate i of data/rigid.h, whose `rigid` Householder `reflections` take out the rigid
   * motions. */
  void (*project)(kr_jacobian jacobian, int64_t rigid, const double *reflections,
                  const kr_response *response, double *entries);
} kr_response_loops;

KR_DECLARE_SIMD(kr_response_loops, kr_response_loops_for)
