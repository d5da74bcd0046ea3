/* Choosing among the builds of an inner loop. Each source in a folder `simd` is compiled once for
 * each instruction set, and defines a table of its loops named KR_SIMD_TABLE(name). */
#pragma once

#define KR_PASTE(name, level) name##_##level
#define KR_EXPAND_AND_PASTE(name, level) KR_PASTE(name, level)
#define KR_SIMD_TABLE(name) KR_EXPAND_AND_PASTE(name, KR_SIMD)

#ifdef __x86_64__
#define KR_SIMD_BUILDS(name) &name##_baseline, &name##_avx2, &name##_avx512
#else
#define KR_SIMD_BUILDS(name) &name##_baseline
#endif

/* Declares those tables, and the function `name(level)` that gives one of them. */
#define KR_DECLARE_SIMD(type, name)                                                                \
  extern const type name##_baseline, name##_avx2, name##_avx512;                                   \
  static inline const type *name(int level) {                                                      \
    return (const type *[]){KR_SIMD_BUILDS(name)}[level];                                          \
  }

/* The widest instruction set that the processor runs: 0 for the baseline, 1 for AVX2, 2 for
 * AVX-512. */
int kr_widest_simd(void);

/* The one to use: the same, unless the variable KERNRIDGE_SIMD names a narrower one. */
int kr_simd_level(void);
const char *kr_simd_name(int level);
