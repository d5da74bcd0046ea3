/* Random numbers as a pure function of a seed and a key, so that no result depends on which rank or
 * thread draws them. */
#pragma once

#include <stdint.h>

/* The SplitMix64 finaliser. Nest it to derive one seed from another. */
static inline uint64_t kr_hash(uint64_t seed, uint64_t key) {
  uint64_t bits = seed * 0xd1342543de82ef95U + (key + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

static inline uint64_t kr_hash_text(uint64_t seed, const char *text) {
  for (; *text; text++)
    seed = kr_hash(seed, (unsigned char)*text);
  return seed;
}

static inline uint64_t kr_hash_numbers(uint64_t seed, const double *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    union {
      double value;
      uint64_t bits;
    } number = {values[i]};
    seed = kr_hash(seed, number.bits);
  }
  return seed;
}

/* Strictly between 0 and 1. */
static inline double kr_uniform(uint64_t seed, uint64_t key) {
  return ((double)(kr_hash(seed, key) >> 12) + 0.5) * 0x1p-52;
}

/* `count` different indices below `total`, ascending: one from each of `count` equal runs. */
static inline void kr_stratified_sample(uint64_t seed, int64_t total, int64_t count,
                                        int64_t *indices) {
  for (int64_t i = 0; i < count; i++) {
    int64_t start = i * total / count, end = (i + 1) * total / count;
    indices[i] = start + (int64_t)(kr_hash(seed, (uint64_t)i) % (uint64_t)(end - start));
  }
}
