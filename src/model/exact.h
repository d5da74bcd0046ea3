/* The exact form: a coefficient for each row of the kernel matrix. */
#pragma once

#include "model/model.h"

/* kr_form.sum_kernels, for any model that has a coefficient for each of its rows. */
bool kr_sum_all_kernels(kr_context *context, const kr_model *model, const kr_kernel_sums *sums);
