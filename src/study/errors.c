#include "study/errors.h"

#include <math.h>

kr_errors kr_errors_of(const kr_model *model, const kr_targets *targets, const double *residuals) {
  double absolute = 0, squared = 0, count = 0, force_squared = 0, components = 0;
  for (int64_t i = 0; i < model->rows.count; i++) {
    double residual = residuals[i];
    if (isnan(residual) || targets->weights[i] == 0 || targets->components[i] < 0)
      continue;
    bool is_force = targets->components[i] != 0;
    *(is_force ? &force_squared : &squared) += residual * residual;
    absolute += is_force ? 0 : fabs(residual);
    count += !is_force;
    components += targets->components[i];
  }
  return (kr_errors){absolute / count, sqrt(squared / count),
                     sqrt(force_squared / components) * model->length_in_angstrom};
}
