/* Random numbers as a pure function of a seed and a key, so that no result depends on which rank or
 * thread draws them. */
#ifndef KR_BASE_RANDOM_H
#define KR_BASE_RANDOM_H

#include <stdint.h>

/* The SplitMix64 finaliser. Nest it to derive one seed from another. */
static inline uint64_t kr_hash(uint64_t seed, uint64_t key) {
  uint64_t bits = seed * 0xd1342543de82ef95U + (key + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

/* Strictly between 0 and 1. */
static inline double kr_uniform(uint64_t seed, uint64_t key) {
  return ((double)(kr_hash(seed, key) >> 12) + 0.5) * 0x1p-52;
}

#endif
