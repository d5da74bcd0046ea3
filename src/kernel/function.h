/* Kernel functions: a metric, and a radial function of it. */
#pragma once

#include "base/context.h"

typedef enum { KR_SQUARED_EUCLIDEAN, KR_MANHATTAN, KR_PRECOMPUTED } kr_metric;

/* Of t, the metric times the kernel's rate. kernel/simd/radial.h has the formulas. */
typedef enum { KR_EXPONENTIAL, KR_MATERN32, KR_MATERN52, KR_IDENTITY, KR_ROOT } kr_radial;

static inline bool kr_is_distance(kr_radial radial) {
  return radial == KR_IDENTITY || radial == KR_ROOT;
}

typedef struct {
  const char *name;
  kr_metric metric;
  kr_radial radial;
  double unit_rate; /* at sigma = 1 */
} kr_function;

typedef struct {
  const kr_function *function;
  double sigma;
} kr_kernel;

enum { KR_FUNCTION_COUNT = 5 };
extern const kr_function kr_functions[KR_FUNCTION_COUNT];

/* NULL, and a failure that lists the choices, for an unknown name. */
const kr_function *kr_function_find(kr_context *context, const char *name);

/* Not a kernel: the distance itself. */
kr_kernel kr_distance_kernel(kr_metric metric);

double kr_kernel_rate(kr_kernel kernel);
double kr_sigma_from_gamma(const kr_function *function, double gamma);
