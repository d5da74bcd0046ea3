/* Solves that start with far too weak a preconditioner, on a smooth kernel with a small ridge. */
#include "checks.h"

#include "base/call.h"
#include "base/random.h"
#include "interface/spec.h"
#include "kernel/features.h"
#include "solve/residual.h"
#include "solve/solve.h"

#include <string.h>

enum { SAMPLES = 1200, FEATURES = 4, WEAK_FACTOR = 8 };

static kr_context *context;
static kr_sharded records;
static kr_system equations;

static int make_system(void **state) {
  (void)state;
  static double ridge[SAMPLES], labels[SAMPLES];
  for (int64_t i = 0; i < SAMPLES; i++) {
    bool mine = i >= kr_share_start(SAMPLES, context->rank, context->ranks) &&
                i < kr_share_start(SAMPLES, context->rank + 1, context->ranks);
    double *record = mine ? kr_ragged_append(context, &records.local, FEATURES) : nullptr;
    for (int k = 0; k < FEATURES; k++) {
      double feature = kr_uniform((uint64_t)i, (uint64_t)k);
      labels[i] += fabs(feature - 0.5);
      if (record)
        record[k] = feature;
    }
    ridge[i] = 1e-9;
  }
  kr_sharded_join(context, &records);
  kr_kernel kernel = {kr_function_find(context, "gaussian"), 0.4};
  equations =
      (kr_system){kr_features_operator(context, kernel, (kr_feature_maps){.count = 1}, &records),
                  kr_value_rows(&records),
                  ridge,
                  labels,
                  1,
                  0,
                  nullptr};
  return context->status;
}

/* With `tight`, the memory allows nothing stronger. */
static bool solve_from_weak_start(const char *solver, kr_solver first, bool tight,
                                  kr_strategy *strategy) {
  static double x[SAMPLES], residuals[SAMPLES];
  kr_job job;
  kr_spec spec;
  kr_outcome outcome;
  assert_true(kr_parse_spec(context, &(kr_options){.solver = solver}, &spec));
  memset(x, 0, sizeof x);
  assert_true(kr_job_start(context, &spec.solving, SAMPLES, SAMPLES, 1, equations.op->cost, &job));
  *strategy = kr_estimate(&job, job.rates,
                          (kr_strategy){.solver = first, .low_rank = WEAK_FACTOR, .block_rows = 4});
  job.memory = tight ? job.resident : job.memory;
  if (!kr_solve(context, &equations, job, strategy, x, &outcome))
    return false;
  assert_true(kr_residuals(context, &equations, nullptr, x, residuals));
  assert_true(kr_relative_residual(&equations, residuals) < 2e-5);
  return true;
}

static void each_solver_strengthens_itself(void **state) {
  (void)state;
  for (kr_solver solver = KR_MIXED; solver <= KR_CG; solver++) {
    kr_strategy last;
    assert_true(solve_from_weak_start(kr_solver_name(solver), solver, false, &last));
    assert_int_equal(last.solver, solver);
    assert_true(last.low_rank > WEAK_FACTOR);
  }
}

static void auto_falls_back_on_cholesky(void **state) {
  (void)state;
  kr_strategy last;
  assert_true(solve_from_weak_start("auto", KR_CG, false, &last));
  assert_int_equal(last.solver, KR_CHOLESKY);
}

static void without_memory_it_fails_and_says_how_much(void **state) {
  (void)state;
  kr_strategy last;
  assert_false(solve_from_weak_start("auto", KR_CG, true, &last));
  assert_int_equal(context->status, KR_ERROR_MEMORY);
  assert_non_null(strstr(kr_context_message(context), "did not converge"));
  assert_non_null(strstr(kr_context_message(context), "B of memory"));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_solver_strengthens_itself),
                                     cmocka_unit_test(auto_falls_back_on_cholesky),
                                     cmocka_unit_test(without_memory_it_fails_and_says_how_much)};
  MPI_Init(nullptr, nullptr);
  if (kr_context_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), &context) || !kr_begin(context, nullptr))
    return 1;
  int failures = cmocka_run_group_tests(tests, make_system, nullptr);
  kr_context_destroy(&context);
  MPI_Finalize();
  return failures;
}
