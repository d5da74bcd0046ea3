#include "kernel/dispatch.h"

#include <stdlib.h>
#include <string.h>

int kr_widest_simd(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? 2 : 1;
#endif
  return 0;
}

const char *kr_simd_name(int level) {
  return (const char *[]){"baseline", "avx2", "avx512"}[level];
}

int kr_simd_level(void) {
  const char *asked = getenv("KERNRIDGE_SIMD");
  int level = 0;
  while (level < kr_widest_simd() && !(asked && strcmp(asked, kr_simd_name(level)) == 0))
    level++;
  return level;
}
