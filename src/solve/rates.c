#include "solve/rates.h"

#include "base/comm.h"
#include "kernel/product.h"
#include "linalg/dense.h"

#include <math.h>

enum { REPEATS = 3 };

kr_rates kr_nominal_rates(void) {
  double flops = (double[]){15e9, 45e9, 95e9}[kr_widest_simd()];
  return (kr_rates){flops, flops, flops / 3.3, 6e9 /* 50 Gbit/s */};
}

/* The slowest rank's time for the best of a few products m x n x k. */
static double time_product(const kr_context *context, int64_t m, int64_t n, int64_t k,
                           double *memory) {
  double best = INFINITY;
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    kr_total(context, 0); /* start together */
    double start = kr_now();
    kr_gemm("NN", m, n, k, 1e-9, memory, m, memory + m * k, k, 1, memory + (m + n) * k, m);
    best = fmin(best, kr_now() - start);
  }
  kr_maximize(context, &best, 1);
  return best;
}

/* On runs of neighbouring rows, since tiles gain from the order of the samples. */
static bool time_tiles(kr_context *context, const kr_system *system, kr_rates *rates) {
  enum { RUNS = 8 };
  kr_rows all = system->rows;
  double cost = system->op->cost.multiply, workers = (double)kr_total(context, context->threads);
  int64_t run = kr_min(all.count, (int64_t)sqrt(2 * 0.04 * rates->flops * workers / cost)) / RUNS;
  int64_t count = run * RUNS;
  kr_pool pool = {};
  int64_t *list = KR_TAKE(context, &pool, int64_t, count);
  double *vectors = KR_TAKE(context, &pool, double, 2 * count), best = INFINITY;
  bool ok = kr_agree(context);
  for (int64_t i = 0; ok && i < count; i++)
    list[i] = i / run * (all.count / RUNS) + (all.count / RUNS - run) / 2 + i % run;
  for (int repeat = 0; ok && count && repeat < 2; repeat++) {
    double start = kr_now();
    ok = kr_symmetric_product(context, system->op, kr_rows_select(all, list, count), vectors, 1,
                              vectors + count);
    best = fmin(best, kr_now() - start);
  }
  kr_maximize(context, &best, 1);
  if (count)
    rates->tile_flops = 0.5 * (double)count * (double)count * cost / best / workers;
  kr_pool_release(&pool);
  return ok;
}

/* Each rank sends to one on the next node, in growing messages until they take long enough. */
static bool time_network(kr_context *context, double *memory, int64_t size, double *rate) {
  int64_t *counts = kr_allocate(context, 2L * context->ranks, sizeof *counts);
  int ranks = context->ranks, step = context->ranks_per_node;
  bool ok = kr_agree(context);
  double seconds = 0;
  for (int64_t count = 1 << 12, round = 0; ok && 2 * count <= size && (seconds < 0.1 || round < 2);
       count *= 4, round++) {
    counts[(context->rank + step) % ranks] =
        counts[ranks + (context->rank + ranks - step) % ranks] = count;
    double start = kr_now();
    ok = kr_exchange(context, memory, counts, memory + count, counts + ranks);
    seconds = kr_now() - start;
    kr_maximize(context, &seconds, 1);
    *rate = 8 * (double)(count * step) / seconds;
  }
  kr_free(counts);
  return ok;
}

bool kr_measure_rates(kr_context *context, const kr_system *system, kr_rates *rates) {
  enum { DEPTH = 256, PAST_THE_CACHE = 16 << 20 };
  int64_t side = (int64_t)(1024 * sqrt(context->threads));
  int64_t height = kr_max(PAST_THE_CACHE / context->ranks_per_node, side * side * 2) / DEPTH;
  int64_t size = (height + 1) * (DEPTH + 1);
  double *memory = kr_allocate(context, size, sizeof *memory);
  bool ok = kr_agree(context);
  if (ok) {
#pragma omp parallel for
    for (int64_t i = 0; i < size; i++)
      memory[i] = 1;
    double threads = context->threads;
    rates->flops = rates->tile_flops = 2.0 * (double)(side * side) * DEPTH / threads /
                                       time_product(context, side, side, DEPTH, memory);
    rates->bytes =
        (double)size * sizeof(double) / threads / time_product(context, height, 1, DEPTH, memory);
    kr_broadcast(context, rates, sizeof *rates, 0);

    ok = context->nodes == 1 ||
         time_network(context, memory, -kr_largest(context, -size), &rates->network);
  }
  kr_free(memory);
  return ok && (!system || time_tiles(context, system, rates));
}
