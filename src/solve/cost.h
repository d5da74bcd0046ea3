/* The memory and the time of one way to solve a job. Pure arithmetic. */
#pragma once

#include "linalg/triangle.h"
#include "solve/rates.h"
#include "solve/spectrum.h"

typedef enum { KR_AUTO, KR_CHOLESKY, KR_MIXED, KR_CG, KR_NYSTROM, KR_LOCAL } kr_solver;

static inline bool kr_is_approximate(kr_solver solver) {
  return solver > KR_CG;
}

typedef enum { KR_ANY_STORAGE, KR_FULL_STORAGE, KR_HALF_STORAGE } kr_storage;

/* What the user asks of the solver. Zero leaves a choice open, but for the last four. */
typedef struct {
  kr_solver solver;
  kr_storage storage;
  kr_pivoting pivoting;
  int grid_rows;
  int64_t block, memory; /* the second in bytes on each node */
  int64_t centers, neighbors;
  double recall;
  int search_method; /* of neighbors/search.h */
} kr_solver_settings;

typedef struct {
  /* The problem */
  int64_t samples, rows, labels;
  kr_operator_cost cost;
  kr_spectrum spectrum;
  /* The machine */
  int nodes, ranks, ranks_per_node, threads;
  double memory;           /* on each node */
  double resident;         /* what a rank holds before the solve */
  kr_rates nominal, rates; /* the second may be measured */
  kr_solver_settings asked;
  /* What failed attempts have left and taught */
  int64_t columns_at_hand;
  double slowness; /* iterations over those predicted, less one */
} kr_job;

typedef struct {
  kr_solver solver;
  bool full;
  int64_t low_rank, block_rows;
  bool stores_matrix; /* for cg */
  /* Filled by kr_estimate */
  int64_t sketch; /* for nystrom: the rows that are factored */
  bool has_graph; /* for local */
  double bytes;   /* on a rank, at the peak */
  double seconds, iterations, iteration_seconds;
  const char *broken_limit;
  bool fits;
} kr_strategy;

/* No solve is planned with more iterations, nor waited for. */
enum { KR_MOST_PLANNED_ITERATIONS = 2000 };

/* The bytes that a rank may still take. */
static inline double kr_job_room(const kr_job *job) {
  return job->memory / job->ranks_per_node - job->resident;
}

kr_grid kr_job_grid(const kr_job *job, int rank);

/* The matrix of `cholesky`. */
static inline kr_triangle_shape kr_job_triangle(const kr_job *job, int rank) {
  return kr_triangle_plan(job->rows, kr_job_grid(job, rank), job->asked.storage == KR_FULL_STORAGE,
                          false);
}

/* Whether a direct solve is checked by random vectors, and not by a second pass over the kernel. */
static inline bool kr_probing_pays(kr_operator_cost cost, int64_t rows) {
  return cost.multiply > 1000 && rows > 100;
}

/* Fills in the cost of a strategy, at these rates. */
kr_strategy kr_estimate(const kr_job *job, kr_rates rates, kr_strategy strategy);
