#include "kernel/function.h"

#include "base/choice.h"

#include <math.h>

const kr_function kr_functions[KR_FUNCTION_COUNT] = {
    {"gaussian", KR_SQUARED_EUCLIDEAN, KR_EXPONENTIAL, 0.5},
    {"laplacian", KR_MANHATTAN, KR_EXPONENTIAL, 1},
    {"matern32", KR_SQUARED_EUCLIDEAN, KR_MATERN32, 3},
    {"matern52", KR_SQUARED_EUCLIDEAN, KR_MATERN52, 5},
    {"precomputed", KR_PRECOMPUTED, KR_EXPONENTIAL, 1},
};

const kr_function *kr_function_find(kr_context *context, const char *name) {
  int index = KR_CHOOSE(context, "kernel", name, kr_functions);
  return index < 0 ? nullptr : &kr_functions[index];
}

kr_kernel kr_distance_kernel(kr_metric metric) {
  static const kr_function distances[] = {
      [KR_SQUARED_EUCLIDEAN] = {"euclidean", KR_SQUARED_EUCLIDEAN, KR_ROOT, 1},
      [KR_MANHATTAN] = {"manhattan", KR_MANHATTAN, KR_IDENTITY, 1}};
  return (kr_kernel){&distances[metric], 1};
}

double kr_kernel_rate(kr_kernel kernel) {
  double rate = kernel.function->unit_rate / kernel.sigma;
  return kernel.function->metric == KR_MANHATTAN ? rate : rate / kernel.sigma;
}

double kr_sigma_from_gamma(const kr_function *function, double gamma) {
  return function->metric == KR_MANHATTAN ? 1 / gamma : sqrt(0.5 / gamma);
}
