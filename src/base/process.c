#include "base/process.h"

#include "base/machine.h"
#include "base/memory.h"

#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

constexpr size_t RESERVE_BYTES = 1 << 20;
/* OpenBLAS maps this much for each of its threads and callers, and tries for ever if it cannot. */
constexpr double BLAS_BUFFER_BYTES = 129 << 20;
[[gnu::weak]] void *blas_memory_alloc(int position);
[[gnu::weak]] void blas_memory_free(void *buffer);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static thread_local int depth_here;
static void *_Atomic reserve;
static thread_local bool is_short;

int kr_lock(void) {
  if (!depth_here)
    pthread_mutex_lock(&mutex);
  return depth_here++;
}

void kr_unlock(const int *depth) {
  depth_here = *depth;
  if (!depth_here)
    pthread_mutex_unlock(&mutex);
}

bool kr_holds_lock(void) {
  return depth_here > 0;
}

/* A child has none of the parent's threads: it would wait for ever for OpenMP's, or for the lock.
 */
static void before_fork(void) {
  omp_pause_resource_all(omp_pause_soft);
  kr_lock();
}

static void after_fork(void) {
  kr_unlock(&(int){depth_here - 1});
}

/* A JSON value that lost a part would pass unnoticed. So the reserve lets it be completed, and the
 * call fails at its next kr_agree. */
static void *allocate_for_jansson(size_t size) {
  void *memory = malloc(size);
  if (memory)
    return memory;
  is_short = true;
  free(atomic_exchange(&reserve, nullptr));
  return malloc(size);
}

[[gnu::constructor]] static void join_process(void) {
  json_free_t release;
  json_get_alloc_funcs(nullptr, &release);
  if (release == free) /* else the program has an allocator of its own */
    json_set_alloc_funcs(allocate_for_jansson, free);
  pthread_atfork(before_fork, after_fork, after_fork);
}

bool kr_is_short_of_memory(void) {
  return is_short;
}

static double stack_bytes(void) {
  pthread_attr_t defaults;
  size_t bytes = 0;
  if (pthread_getattr_default_np(&defaults) == 0) {
    pthread_attr_getstacksize(&defaults, &bytes);
    pthread_attr_destroy(&defaults);
  }
  return (double)bytes;
}

/* OpenBLAS keeps a buffer that it has mapped, so taking them now leaves none to fail later. */
static bool start_threads(kr_context *context) {
  static int started;
  KR_LOCK_BLOCK;
  double room = started < context->threads ? kr_machine_address_room() : INFINITY;
  double needed =
      (context->threads - started) * (stack_bytes() + (blas_memory_alloc ? BLAS_BUFFER_BYTES : 0));
  if (room < needed)
    return kr_fail(context, KR_ERROR_MEMORY,
                   "out of memory: the limit on the address space leaves %s, and the BLAS needs %s "
                   "for %d thread(s); raise ulimit -v and -d, or lower OMP_NUM_THREADS",
                   kr_format_bytes(room).text, kr_format_bytes(needed).text, context->threads);
  started = (int)kr_max(started, context->threads);
#pragma omp parallel if (isfinite(room))
  {
    void *buffer = isfinite(room) && blas_memory_alloc ? blas_memory_alloc(0) : nullptr;
#pragma omp barrier
    if (buffer)
      blas_memory_free(buffer);
  }
  return true;
}

bool kr_reserve_memory(kr_context *context) {
  is_short = false;
  if (!reserve)
    free(atomic_exchange(&reserve, malloc(RESERVE_BYTES)));
  return start_threads(context);
}
