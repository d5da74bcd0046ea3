#include "linalg/band.h"

#include "linalg/dense.h"
#include "linalg/fortran.h"

#include <math.h>
#include <string.h>

/* A wider band is reached faster, and costs more for each shift. */
int64_t kr_band_width(int64_t order) {
  return kr_max(1, kr_min(kr_min(order - 2, 96), kr_round_up(order / 64 + 1, 16)));
}

static void transpose_square(int64_t order, double *matrix, int64_t stride) {
  enum { STEP = 32 };
#pragma omp parallel for schedule(dynamic)
  for (int64_t start = 0; start < order; start += STEP)
    for (int64_t i = start; i < order; i++)
      for (int64_t j = start; j < kr_min(i, start + STEP); j++) {
        double lower = matrix[i + j * stride];
        matrix[i + j * stride] = matrix[j + i * stride];
        matrix[j + i * stride] = lower;
      }
}

/* The reflections act below the band, so Q is the identity on the first `width` coordinates. */
static void form_rotation(const kr_band *self, const double *scales, double *work, int64_t size) {
  int64_t width = self->width, rest = self->order - width, stride = self->stride;
  for (int64_t j = self->order - 1; j >= 0; j--) {
    double *column = self->turned + j * stride;
    memset(column, 0, (size_t)self->order * sizeof *column);
    if (j < width)
      column[j] = 1;
    else
      memcpy(column + width, column + width - width * stride, (size_t)rest * sizeof *column);
  }
  int info;
  dorgqr_(INT(rest), INT(rest), INT(rest), self->turned + width * (1 + stride), INT(stride), scales,
          work, INT(size), &info);
  transpose_square(self->order, self->turned, stride);
}

bool kr_band_reduce(kr_context *context, kr_pool *pool, int64_t order, double *matrix,
                    int64_t stride, kr_band *band) {
  int64_t width = kr_band_width(order), size = (order + 2 * width) * (2 * width + 256);
  *band =
      (kr_band){order, width, stride, matrix, KR_TAKE(context, pool, double, (width + 1) * order)};
  double *work = kr_allocate(context, size + order, sizeof *work);
  int info;
  if (!context->status) {
    dsytrd_sy2sb_("L", INT(order), INT(width), matrix, INT(stride), band->band, INT(width + 1),
                  work + size, work, INT(size), &info);
    form_rotation(band, work + size, work, size);
  }
  kr_free(work);
  return context->status == KR_OK;
}

/* The factor is block bidiagonal. For each block of rows it holds the transpose of the block beside
 * the diagonal, and then the diagonal one. */
double kr_band_factor(const kr_band *band, double shift, double *factor) {
  int64_t width = band->width, area = width * width;
  double log_determinant = 0;
  memset(factor, 0, (size_t)kr_band_factor_size(band->order) * sizeof *factor);
  for (int64_t first = 0; first < band->order; first += width, factor += 2 * area) {
    int64_t rows = kr_min(width, band->order - first);
    double *corner = factor + area;
    for (int64_t i = 0; i < rows; i++) {
      for (int64_t j = kr_max(i - width, -first); j <= i; j++)
        *(j < 0 ? &factor[j + width + i * width] : &corner[i + j * width]) =
            band->band[i - j + (first + j) * (width + 1)];
      corner[i * (width + 1)] += shift;
    }
    if (first) {
      kr_solve_lower('N', width, rows, factor - area, width, factor, width);
      kr_subtract_gram(rows, width, factor, width, corner, width);
    }
    if (!kr_cholesky(rows, corner, width))
      return NAN;
    for (int64_t i = 0; i < rows; i++)
      log_determinant += 2 * log(corner[i * (width + 1)]);
  }
  return log_determinant;
}

void kr_band_solve(const kr_band *band, const double *factor, char op, int64_t count, double *x,
                   int64_t stride) {
  int64_t width = band->width, blocks = kr_divide_up(band->order, width);
  for (int64_t step = 0; step < blocks; step++) {
    int64_t first = width * (op == 'N' ? step : blocks - 1 - step);
    int64_t rows = kr_min(width, band->order - first);
    const double *beside = factor + 2 * first * width;
    if (first && op == 'N')
      kr_gemm("TN", rows, count, width, -1, beside, width, x + first - width, stride, 1, x + first,
              stride);
    kr_solve_lower(op, rows, count, beside + width * width, width, x + first, stride);
    if (first && op == 'T')
      kr_gemm("NN", width, count, rows, -1, beside, width, x + first, stride, 1, x + first - width,
              stride);
  }
}
