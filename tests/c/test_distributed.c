/* What only several ranks can show: agreement on failure, fetching, and the factorisation on every
 * grid. */
#include "checks.h"

#include "base/call.h"
#include "base/random.h"
#include "data/sharded.h"
#include "kernel/product.h"

static kr_context *context;

static void a_failure_on_the_last_rank_reaches_all(void **state) {
  (void)state;
  if (context->rank == context->ranks - 1)
    assert_null(kr_allocate(context, INT64_MAX, sizeof(double)));
  assert_false(kr_agree(context));
  assert_int_equal(context->status, KR_ERROR_MEMORY);
  assert_memory_equal(kr_context_message(context), "out of memory", 13);
  kr_recover(context);
  assert_true(kr_agree(context));
}

static void records_arrive_in_the_order_asked_for(void **state) {
  (void)state;
  enum { EACH = 7, WANTED = 30 };
  kr_sharded spread = {};
  kr_ragged fetched = {};
  for (int i = 0; context->rank % 2 == 0 && i < EACH; i++) { /* odd ranks hold nothing */
    int index = context->rank / 2 * EACH + i;
    double *record = kr_ragged_append(context, &spread.local, index % 4);
    for (int k = 0; k < index % 4; k++)
      record[k] = 10 * index + k;
  }
  assert_true(kr_sharded_join(context, &spread));
  int64_t wanted[WANTED], count = context->rank == 2 ? 0 : WANTED;
  for (int i = 0; i < WANTED; i++)
    wanted[i] = (int64_t)(kr_hash((uint64_t)context->rank, (uint64_t)i) % (uint64_t)spread.total);
  assert_true(kr_sharded_fetch(context, &spread, wanted, count, &fetched));
  for (int64_t i = 0; i < count; i++) {
    assert_int_equal(kr_record_length(&fetched, i), wanted[i] % 4);
    for (int64_t k = 0; k < wanted[i] % 4; k++)
      assert_near(kr_record(&fetched, i)[k], (double)(10 * wanted[i] + k), 0);
  }
  kr_ragged_release(&fetched);
  kr_sharded_release(&spread);
}

static double entry(int64_t i, int64_t j) {
  return i == j ? 9 : kr_uniform((uint64_t)(i + j), (uint64_t)(i * j)) - 0.5;
}

/* `spoiled`, unless negative, is a row whose diagonal becomes `spoil`. */
static kr_triangle *make_matrix(kr_triangle_shape shape, int64_t spoiled, double spoil) {
  kr_triangle *matrix = kr_triangle_create(context, shape);
  kr_axis rows = shape.grid.rows, columns = shape.grid.columns;
  for (int64_t local_j = 0; local_j < kr_axis_count(columns, shape.order); local_j++) {
    int64_t j = kr_axis_global(columns, local_j), stride;
    for (int64_t local_i = kr_axis_count(rows, j - j % rows.block);
         local_i < kr_axis_count(rows, shape.order); local_i++) {
      int64_t i = kr_axis_global(rows, local_i);
      double value = i == spoiled && j == spoiled ? spoil : entry(i, j);
      void *place = kr_triangle_at(matrix, i, j, &stride);
      if (shape.single)
        *(float *)place = (float)value;
      else
        *(double *)place = value;
    }
  }
  return matrix;
}

/* In steps of both kinds. Returns the minor. */
static int64_t factor(kr_triangle *matrix) {
  int64_t minor = 0;
  for (int64_t column = 0, step = 0; !minor && column < kr_triangle_shape_of(matrix)->order; step++)
    assert_true(kr_triangle_factor_step(context, matrix, step % 3 == 1, &column, &minor));
  return minor;
}

static void check_solve(kr_triangle_shape shape, int64_t count) {
  enum { MOST = 70 * 7 };
  double x[MOST] = {}, b[MOST] = {}, product[MOST];
  int64_t order = shape.order, minor;
  for (int64_t at = 0; at < order * count; at++) {
    x[at] = kr_uniform(1, (uint64_t)at);
    for (int64_t i = 0; i < order; i++)
      b[at - at % order + i] += entry(i, at % order) * x[at];
  }
  kr_triangle *matrix = make_matrix(shape, -1, 0);
  assert_true(shape.single || kr_stored_product(context, matrix, x, count, product));
  for (int64_t at = 0; !shape.single && at < order * count; at++)
    assert_near(product[at], b[at], 1e-12);
  minor = factor(matrix);
  assert_int_equal(minor, 0);
  assert_true(kr_triangle_solve(context, matrix, KR_BOTH_HALVES, b, count));
  for (int64_t at = 0; at < order * count; at++)
    assert_near(b[at], x[at], shape.single ? 1e-5 : 1e-13);
  kr_triangle_destroy(matrix);
}

static void solves_are_right_on_every_grid(void **state) {
  (void)state;
  for (int rows = 1; rows <= context->ranks; rows++)
    for (uint64_t trial = 0; context->ranks % rows == 0 && trial < 12; trial++) {
      uint64_t seed = kr_hash((uint64_t)rows, trial);
      kr_grid grid = kr_grid_make(context->ranks, context->rank, rows, 1 + (int64_t)(seed % 6));
      int64_t order = trial < 2 ? 1 : 1 + (int64_t)(kr_hash(seed, 0) % 70);
      check_solve(kr_triangle_plan(order, grid, trial % 3 == 0, trial % 2), trial % 4 < 2 ? 1 : 7);
    }
}

static void a_negative_or_nan_pivot_is_found(void **state) {
  (void)state;
  kr_grid grid = kr_grid_make(context->ranks, context->rank, 0, 3);
  for (int trial = 0; trial < 4; trial++) {
    kr_triangle *matrix =
        make_matrix(kr_triangle_plan(40, grid, trial % 2, false), 25, trial < 2 ? -1 : NAN);
    int64_t minor;
    minor = factor(matrix);
    assert_int_equal(minor, 26);
    kr_triangle_destroy(matrix);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_failure_on_the_last_rank_reaches_all),
                                     cmocka_unit_test(records_arrive_in_the_order_asked_for),
                                     cmocka_unit_test(solves_are_right_on_every_grid),
                                     cmocka_unit_test(a_negative_or_nan_pivot_is_found)};
  MPI_Init(nullptr, nullptr);
  if (kr_context_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), &context) || !kr_begin(context, nullptr))
    return 1;
  int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
  kr_context_destroy(&context);
  MPI_Finalize();
  return failures;
}
