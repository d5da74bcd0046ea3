#include "base/memory.h"

#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Large arrays are mapped: they arrive zeroed, take huge pages, and go back to the system when
 * freed, so that the peak is what the plan says. */
enum { LINE = 64, MAPPED_FROM = 4 << 20 };

/* On the cache line before every allocation. */
typedef struct {
  size_t size;
  void *earlier_in_pool;
} header;

static header *header_of(void *memory) {
  return (header *)((char *)memory - LINE);
}

static header *obtain(size_t size) {
  void *start = nullptr;
  if (size < MAPPED_FROM)
    return posix_memalign(&start, LINE, size + LINE) ? nullptr : memset(start, 0, size + LINE);
  start = mmap(nullptr, size + LINE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return nullptr;
  madvise(start, size + LINE, MADV_HUGEPAGE);
  return start;
}

void *kr_allocate(kr_context *context, int64_t count, size_t size) {
  size_t bytes;
  header *start = ckd_mul(&bytes, count, size) || bytes > PTRDIFF_MAX ? nullptr : obtain(bytes);
  if (!start) {
    kr_fail(context, KR_ERROR_MEMORY,
            "out of memory: rank %d could not get %s more; use more nodes or fewer samples",
            context->rank, kr_format_bytes((double)count * (double)size).text);
    return nullptr;
  }
  start->size = bytes;
  return (char *)start + LINE;
}

void kr_free(void *memory) {
  if (!memory)
    return;
  header *start = header_of(memory);
  if (start->size < MAPPED_FROM)
    free(start);
  else
    munmap(start, start->size + LINE);
}

void *kr_pool_take(kr_context *context, kr_pool *pool, int64_t count, size_t size) {
  void *memory = kr_allocate(context, count, size);
  if (memory) {
    header_of(memory)->earlier_in_pool = pool->last;
    pool->last = memory;
  }
  return memory;
}

void kr_pool_release(kr_pool *pool) {
  while (pool->last) {
    void *memory = pool->last;
    pool->last = header_of(memory)->earlier_in_pool;
    kr_free(memory);
  }
}

void *kr_grow(kr_context *context, void *memory, int64_t count, size_t size) {
  int64_t held = memory ? (int64_t)(header_of(memory)->size / size) : 0;
  if (memory && count <= held)
    return memory;
  void *grown = kr_allocate(context, kr_max(count, held + held / 2), size);
  if (grown && memory)
    memcpy(grown, memory, (size_t)held * size);
  kr_free(memory);
  return grown;
}

kr_size_text kr_format_bytes(double bytes) {
  static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  int unit = 0;
  for (; bytes >= 999.5 && unit + 1 < KR_COUNT(units); unit++)
    bytes /= 1000;
  kr_size_text size;
  snprintf(size.text, sizeof size.text, "%.3g %s", bytes, units[unit]);
  return size;
}
