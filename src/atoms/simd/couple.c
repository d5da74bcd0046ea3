/* The loops of atoms/coupling.h, with a query in each lane. */
#include "atoms/coupling.h"
#include "kernel/simd/mix.h"
#include "kernel/simd/radial.h"

#include <float.h>

/* out[j][i] is vector j times query i. */
static void multiply_queries(const kr_coupling *self, const double *vectors, int64_t count,
                             double *out) {
  mix(&(kr_mixture){count, self->span, self->width, vectors, self->width, 1, self->work, self->span,
                    out, self->span, false});
}

SPECIALIZED void weigh_distances(kr_radial function, bool with_gradients, kr_coupling *self,
                                 const double *norms, int64_t count) {
  double rate = kr_kernel_rate(self->kernel), floor = self->floor;
  int64_t span = self->span;
  for (int64_t j = 0; j < count; j++)
    for (int64_t i = 0, at = j * span; i < span; i += LANES, at += LANES) {
      vector sum = load(self->norms + i) + norms[j], square = sum - 2 * load(self->values + at);
      square = where(square >= 8 * DBL_EPSILON * sum, square); /* else it is rounding */
      store(self->nearest + i,
            vector_min(load(self->nearest + i), square + where(square <= floor, splat(INFINITY))));
      radial_terms radial = radial_at(function, rate * square);
      store(self->values + at, radial.value);
      if (with_gradients) {
        store(self->first_derivatives + at, (2 * rate) * radial.slope);
        store(self->second_derivatives + at, (4 * rate * rate) * radial.curvature);
      }
    }
}

static void couple(kr_coupling *self, const double *points, const double *norms, int64_t count,
                   bool with_gradients) {
  kr_radial function = self->kernel.function->radial;
  self->sources = points;
  multiply_queries(self, points, count, self->values);
  if (function == KR_EXPONENTIAL && !with_gradients)
    weigh_distances(KR_EXPONENTIAL, false, self, norms, count);
  else
    weigh_distances(function, true, self, norms, count);
}

static int64_t source_of(const kr_excitation *row, int64_t index) {
  return row->first + (row->places ? row->places[index] : index);
}

/* Adds up the values. Leaves what each point, each direction and (in `totals`) the query itself are
 * multiplied by in the gradient. */
SPECIALIZED void weigh_sources(bool directed, bool with_gradient, kr_coupling *self,
                               const kr_excitation *row, double *values, double *totals) {
  int64_t span = self->span, count = row->count;
  for (int64_t i = 0; i < span; i += LANES) {
    vector value = splat(0), total = value;
    for (int64_t j = 0; j < count; j++) {
      int64_t at = source_of(row, j) * span + i;
      double weight = row->weights ? row->weights[j] : row->weight,
             *own = self->factors + j * span + i;
      value += weight * load(self->values + at);
      if (!directed && !with_gradient)
        continue;
      vector slope = load(self->first_derivatives + at), factor = weight * slope;
      if (directed) {
        vector along = load(own) - row->offsets[j];
        value -= slope * along;
        factor -= load(self->second_derivatives + at) * along;
        store(own + count * span, -slope);
      }
      store(own, -factor);
      total += factor;
    }
    store(values + i, load(values + i) + value);
    store(totals + i, total);
  }
}

static void excite(kr_coupling *self, const kr_excitation *row, double *values, double *gradients,
                   bool adds) {
  alignas(64) double totals[KR_GROUP];
  int64_t width = self->width, count = row->count;
  if (row->directions) {
    multiply_queries(self, row->directions, count, self->factors);
    weigh_sources(true, true, self, row, values, totals);
  } else if (gradients) {
    weigh_sources(false, true, self, row, values, totals);
  } else {
    weigh_sources(false, false, self, row, values, totals);
  }
  if (!gradients)
    return;
  double *gathered = self->work + KR_GROUP * width;
  for (int64_t j = 0; j < count; j++)
    for (int64_t k = 0; k < width; k += LANES) {
      store(gathered + j * width + k, load(self->sources + source_of(row, j) * width + k));
      if (row->directions)
        store(gathered + (count + j) * width + k, load(row->directions + j * width + k));
    }
  mix_from(&(kr_mixture){self->count, width, (row->directions ? 2 : 1) * count, self->factors, 1,
                         self->span, gathered, width, gradients, width, adds},
           (mix_start){totals, self->queries});
}

SPECIALIZED void contract_rows(int rows, const kr_bundle *bundle, int64_t width,
                               const double *gradients, int64_t slot_step, double *entries) {
  vector sums[KR_BUNDLE][MIX_ROWS] = {};
  int64_t row_step = bundle->count * width;
  const double *directions = bundle->directions;
  for (int64_t entry = 0; entry < bundle->count; entry++) {
    const double *gradient = gradients + bundle->places[entry] * width, *end = gradient + width;
    for (; gradient < end; gradient += LANES, directions += LANES) {
      vector loaded[KR_BUNDLE];
      UNROLLED for (int i = 0; i < rows; i++) loaded[i] = load(directions + i * row_step);
      UNROLLED for (int slot = 0; slot < MIX_ROWS; slot++) {
        vector part = in_register(load(gradient + slot * slot_step));
        UNROLLED for (int i = 0; i < rows; i++) sums[i][slot] += loaded[i] * part;
      }
    }
  }
  UNROLLED for (int64_t i = 0; i < rows; i++) {
    UNROLLED for (int slot = 0; slot < MIX_ROWS; slot += LANES)
        store(entries + i * KR_SLOTS + slot, vector_sums(sums[i] + slot));
  }
}

static void contract(const kr_bundle *bundle, int64_t width, const double *gradients,
                     int64_t slot_step, double *entries) {
  for (int slot = 0; slot < KR_SLOTS; slot += MIX_ROWS, gradients += MIX_ROWS * slot_step)
    if (bundle->rows == KR_BUNDLE)
      contract_rows(KR_BUNDLE, bundle, width, gradients, slot_step, entries + slot);
    else if (bundle->rows == 2)
      contract_rows(2, bundle, width, gradients, slot_step, entries + slot);
    else
      contract_rows(1, bundle, width, gradients, slot_step, entries + slot);
}

const kr_coupling_loops KR_SIMD_TABLE(kr_coupling_loops_for) = {couple, excite, contract};
