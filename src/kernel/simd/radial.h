/* The radial functions, with their first two derivatives. */
#pragma once

#include "kernel/function.h"
#include "kernel/simd/vector.h"

typedef struct {
  vector value, slope, curvature;
} radial_terms;

/* Far beyond rounding, and well before subnormal numbers or an infinite t. */
constexpr double LARGEST_EXPONENT = 300.0;

SPECIALIZED radial_terms radial_at(kr_radial radial, vector t) {
  if (kr_is_distance(radial))
    return (radial_terms){.value = radial == KR_ROOT ? vector_sqrt(t) : t};
  vector u = vector_min(radial == KR_EXPONENTIAL ? t : vector_sqrt(t), splat(LARGEST_EXPONENT));
  vector decay = vector_exp(-u);
  if (radial == KR_EXPONENTIAL)
    return (radial_terms){decay, -decay, decay};
  if (radial == KR_MATERN32) /* the pole at zero only ever multiplies a squared difference */
    return (radial_terms){(1 + u) * decay, -0.5 * decay, where(u > 0, 0.25 * decay / u)};
  return (radial_terms){(1 + u + u * u * (1.0 / 3)) * decay, (1 + u) * decay * (-1.0 / 6),
                        decay * (1.0 / 12)};
}
