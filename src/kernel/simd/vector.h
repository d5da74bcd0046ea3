/* A vector of doubles for the instruction set that this file is compiled for. */
#pragma once

#include <math.h>
#include <sleef.h>
#include <stdint.h>

#if defined(__AVX512F__)
#include <immintrin.h>
enum { LANES = 8, REGISTERS = 32 };
#define EVERY_SECOND(first)                                                                        \
  (first), (first) + 2, (first) + 4, (first) + 6, (first) + 8, (first) + 10, (first) + 12,         \
      (first) + 14
#define NATIVE_MIN _mm512_min_pd
#define NATIVE_INTEGER_MIN(a, b) _mm512_min_epi32((__m512i)(a), (__m512i)(b))
#define NATIVE_FLOAT_MAX _mm512_max_ps
#define NATIVE_FLOAT_SUM _mm512_reduce_add_ps
#define NATIVE_ANY(a) _mm512_test_epi32_mask((__m512i)(a), (__m512i)(a))
#define NATIVE_SQRT _mm512_sqrt_pd
#define NATIVE_EXP Sleef_expd8_u10avx512f
#define NATIVE_LOG Sleef_logd8_u35avx512f
#elif defined(__AVX2__)
#include <immintrin.h>
enum { LANES = 4, REGISTERS = 16 };
#define EVERY_SECOND(first) (first), (first) + 2, (first) + 4, (first) + 6
#define NATIVE_MIN _mm256_min_pd
#define NATIVE_INTEGER_MIN(a, b) _mm256_min_epi32((__m256i)(a), (__m256i)(b))
#define NATIVE_FLOAT_MAX _mm256_max_ps
#define NATIVE_FLOAT_SUM(a)                                                                        \
  ((((a)[0] + (a)[4]) + ((a)[2] + (a)[6])) + (((a)[1] + (a)[5]) + ((a)[3] + (a)[7])))
#define NATIVE_ANY(a) _mm256_movemask_ps((__m256)(a))
#define NATIVE_SQRT _mm256_sqrt_pd
#define NATIVE_EXP Sleef_expd4_u10avx2
#define NATIVE_LOG Sleef_logd4_u35avx2
#elif defined(__SSE2__)
#include <emmintrin.h>
enum { LANES = 2, REGISTERS = 16 };
#define EVERY_SECOND(first) (first), (first) + 2
#define NATIVE_MIN _mm_min_pd
#define NATIVE_INTEGER_MIN(a, b) ((b) ^ (((a) ^ (b)) & ((a) < (b))))
#define NATIVE_FLOAT_MAX _mm_max_ps
#define NATIVE_FLOAT_SUM(a) (((a)[0] + (a)[2]) + ((a)[1] + (a)[3]))
#define NATIVE_ANY(a) _mm_movemask_ps((__m128)(a))
#define NATIVE_SQRT _mm_sqrt_pd
#define NATIVE_EXP Sleef_expd2_u10sse2
#define NATIVE_LOG Sleef_logd2_u35sse2
#elif defined(__aarch64__)
#include <arm_neon.h>
enum { LANES = 2, REGISTERS = 32 };
#define EVERY_SECOND(first) (first), (first) + 2
#define NATIVE_MIN vminq_f64
#define NATIVE_INTEGER_MIN vminq_s32
#define NATIVE_FLOAT_MAX vmaxq_f32
#define NATIVE_FLOAT_SUM vaddvq_f32
#define NATIVE_ANY(a) ((a)[0] | (a)[1])
#define NATIVE_SQRT vsqrtq_f64
#define NATIVE_EXP Sleef_expd2_u10advsimd
#define NATIVE_LOG Sleef_logd2_u35advsimd
#else
#error "kernridge runs on x86-64 and 64-bit Arm"
#endif

typedef double vector __attribute__((vector_size(LANES * sizeof(double))));
typedef int64_t vector_bits __attribute__((vector_size(LANES * sizeof(double))));
typedef int32_t vector_pairs __attribute__((vector_size(LANES * sizeof(double))));

/* Constant arguments of such a function select its code at compile time. */
#define SPECIALIZED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

SPECIALIZED vector load(const double *source) {
  vector value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

SPECIALIZED void store(double *target, vector value) {
  __builtin_memcpy(target, &value, sizeof value);
}

SPECIALIZED vector splat(double value) {
  return value - (vector){0};
}

SPECIALIZED vector vector_min(vector a, vector b) {
  return NATIVE_MIN(a, b);
}

/* Each lane holds two 32-bit integers, none negative. */
SPECIALIZED vector add_least_pairs(vector sums, vector a, vector b) {
  return (vector)((vector_pairs)sums +
                  (vector_pairs)NATIVE_INTEGER_MIN((vector_pairs)a, (vector_pairs)b));
}

SPECIALIZED vector pair_sums(vector pairs) {
  vector_bits bits = (vector_bits)pairs;
  return __builtin_convertvector((bits >> 32) + (bits & UINT32_MAX), vector);
}

/* Whatever the bits mean. */
SPECIALIZED vector splat_bits(const double *source) {
  int64_t bits;
  __builtin_memcpy(&bits, source, sizeof bits);
  return (vector)(bits + (vector_bits){0});
}

SPECIALIZED vector vector_sqrt(vector value) {
  return NATIVE_SQRT(value);
}

SPECIALIZED vector vector_exp(vector value) {
  return NATIVE_EXP(value);
}

SPECIALIZED vector vector_log(vector value) {
  return NATIVE_LOG(value);
}

SPECIALIZED vector vector_abs(vector value) {
  return (vector)((vector_bits)value & INT64_MAX);
}

/* `value` where the comparison holds, else zero. */
SPECIALIZED vector where(vector_bits comparison, vector value) {
  return (vector)((vector_bits)value & comparison);
}

SPECIALIZED bool any_lane(vector_bits comparison) {
  return NATIVE_ANY(comparison) != 0;
}

SPECIALIZED double vector_sum(vector value) {
  double lanes[LANES];
  store(lanes, value);
  UNROLLED for (int half = LANES / 2; half; half /= 2) {
    UNROLLED for (int lane = 0; lane < half; lane++) lanes[lane] += lanes[lane + half];
  }
  return lanes[0];
}

/* The even or the odd lanes of a, then of b. */
SPECIALIZED vector every_second(vector a, vector b, int odd) {
  return odd ? __builtin_shufflevector(a, b, EVERY_SECOND(1))
             : __builtin_shufflevector(a, b, EVERY_SECOND(0));
}

/* Lane i is the sum of the lanes of values[i]. */
SPECIALIZED vector vector_sums(const vector *values) {
  vector sums[LANES];
  UNROLLED for (int i = 0; i < LANES; i++) sums[i] = values[i];
  UNROLLED for (int half = LANES / 2; half; half /= 2) {
    UNROLLED for (int64_t i = 0; i < half; i++) sums[i] =
        every_second(sums[2 * i], sums[2 * i + 1], 0) +
        every_second(sums[2 * i], sums[2 * i + 1], 1);
  }
  return sums[0];
}

/* Keeps the compiler from loading a value again for each use. */
SPECIALIZED vector in_register(vector value) {
#ifdef __x86_64__
  __asm__("" : "+v"(value));
#endif
  return value;
}
