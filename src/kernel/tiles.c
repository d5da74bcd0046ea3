#include "kernel/tiles.h"

#include <stdlib.h>
#include <string.h>

extern const kr_tiles kr_tiles_baseline, kr_tiles_avx2, kr_tiles_avx512;

const kr_tiles *kr_tiles_available(int index) {
#ifdef __x86_64__
  if (index == 1 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return &kr_tiles_avx2;
  if (index == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
    return &kr_tiles_avx512;
#endif
  return index == 0 ? &kr_tiles_baseline : nullptr;
}

const kr_tiles *kr_tiles_best(void) {
  const char *widest = getenv("KERNRIDGE_SIMD");
  int index = 0;
  while (kr_tiles_available(index + 1) &&
         !(widest && strcmp(widest, kr_tiles_available(index)->name) == 0))
    index++;
  return kr_tiles_available(index);
}
