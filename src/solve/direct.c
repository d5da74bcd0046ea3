#include "solve/direct.h"

#include "solve/build.h"
#include "solve/cost.h"

#include <string.h>

static kr_triangle *factor(kr_context *context, kr_assembly assembly, kr_triangle_shape shape,
                           double *seconds) {
  const kr_system *system = assembly.system;
  kr_stored stored;
  if (kr_stored_build(context, assembly, shape, true, &stored) && stored.minor)
    kr_fail(
        context, KR_ERROR_NUMERIC,
        "the kernel matrix is not positive definite at row %ld of %ld: %s", (long)stored.minor,
        (long)shape.order,
        system->op->kernel.function->metric == KR_PRECOMPUTED
            ? "raise --lambda, or see what matrix --check finds"
            : "samples repeat, or lie too close for this sigma; raise --lambda or lower --sigma");
  if (seconds)
    *seconds = stored.factor_seconds;
  kr_triangle *matrix = context->status ? nullptr : stored.matrix;
  if (matrix)
    stored.matrix = nullptr;
  kr_stored_release(&stored);
  return matrix;
}

kr_triangle *kr_factor_system(kr_context *context, const kr_system *system, const int64_t *list,
                              kr_triangle_shape shape, kr_probes *probes) {
  return factor(context, (kr_assembly){.system = system, .list = list, .probes = probes}, shape,
                nullptr);
}

bool kr_solve_direct(kr_context *context, const kr_system *system, kr_triangle_shape shape,
                     double *x, kr_outcome *outcome) {
  kr_pool pool = {};
  kr_probes probes = kr_probes_make(context, &pool, system->seed, system->rows.count,
                                    kr_probing_pays(system->op->cost, system->rows.count));
  kr_assembly assembly = {.system = system, .probes = probes.count ? &probes : nullptr};
  kr_triangle *matrix =
      kr_agree(context) ? factor(context, assembly, shape, &outcome->factor_seconds) : nullptr;
  memcpy(x, system->labels, (size_t)(system->rows.count * system->label_count) * sizeof *x);
  bool ok = matrix && kr_triangle_solve(context, matrix, KR_BOTH_HALVES, x, system->label_count);
  kr_triangle_destroy(matrix);
  ok = ok && kr_check_solution(context, system, &probes, x, &outcome->residual);
  kr_pool_release(&pool);
  return ok;
}
