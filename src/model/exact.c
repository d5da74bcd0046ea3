#include "model/exact.h"

#include "kernel/product.h"
#include "solve/solve.h"

static bool fit(kr_context *context, const kr_fitting *in) {
  return kr_solve(context, in->system, *in->job, in->strategy, in->model->coefficients,
                  in->outcome) &&
         kr_model_finish(context, in->model, in->data, in->targets);
}

bool kr_sum_all_kernels(kr_context *context, const kr_model *model, const kr_kernel_sums *sums) {
  return kr_order_records(context, model, sums->queries, sums->ids) &&
         kr_product(context, model->op, kr_value_rows(sums->queries), model->rows,
                    model->coefficients, kr_model_label_count(model), sums->values, "predicting");
}

const kr_form kr_exact_form = {.fit = fit, .sum_kernels = kr_sum_all_kernels};
