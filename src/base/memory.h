/* Checked allocation, and the arithmetic of sizes. */
#pragma once

#include "base/context.h"

/* Zeroed memory on a cache line, also for a count of zero. On failure: NULL, and a local failure
 * in the context. Release it with kr_free. */
[[nodiscard]] void *kr_allocate(kr_context *context, int64_t count, size_t size);
void kr_free(void *memory);

/* Allocations that end together: start from `kr_pool pool = {}`. */
typedef struct {
  void *last;
} kr_pool;

[[nodiscard]] void *kr_pool_take(kr_context *context, kr_pool *pool, int64_t count, size_t size);
void kr_pool_release(kr_pool *pool);
#define KR_TAKE(context, pool, type, count)                                                        \
  ((type *)kr_pool_take(context, pool, count, sizeof(type)))

/* `memory` (or NULL) with room for `count` elements, keeping its contents and growing by at least
 * half. On failure it is freed, and the result is as kr_allocate's. */
[[nodiscard]] void *kr_grow(kr_context *context, void *memory, int64_t count, size_t size);

/* A size as people read it, such as "1.5 GB". */
typedef struct {
  char text[24];
} kr_size_text;
kr_size_text kr_format_bytes(double bytes);

static inline int64_t kr_min(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t kr_max(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static inline int64_t kr_divide_up(int64_t value, int64_t step) {
  return (value + step - 1) / step;
}

static inline int64_t kr_round_up(int64_t value, int64_t step) {
  return kr_divide_up(value, step) * step;
}

#define KR_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
