#include "linalg/dense.h"

#include "base/memory.h"
#include "linalg/fortran.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#define STRIDE(value) INT(kr_max(value, 1))

void kr_gemm(const char *ops, int64_t m, int64_t n, int64_t k, double alpha, const double *a,
             int64_t lda, const double *b, int64_t ldb, double beta, double *c, int64_t ldc) {
  bool transposed = ops[0] == 'T';
  if (n == 1 && k > 0) /* dgemm would copy A first */
    dgemv_(ops, INT(transposed ? k : m), INT(transposed ? m : k), &alpha, a, STRIDE(lda), b,
           STRIDE(ops[1] == 'T' ? ldb : 1), &beta, c, INT(1));
  else
    dgemm_(ops, ops + 1, INT(m), INT(n), INT(k), &alpha, a, STRIDE(lda), b, STRIDE(ldb), &beta, c,
           STRIDE(ldc));
}

void kr_subtract_gram(int64_t n, int64_t k, const double *a, int64_t lda, double *c, int64_t ldc) {
  dsyrk_("L", "T", INT(n), INT(k), &(double){-1}, a, STRIDE(lda), &(double){1}, c, STRIDE(ldc));
}

void kr_symmetric_times(int64_t n, const double *a, int64_t lda, const double *x, double *y) {
  dsymv_("L", INT(n), &(double){1}, a, STRIDE(lda), x, INT(1), &(double){0}, y, INT(1));
}

bool kr_cholesky(int64_t n, double *a, int64_t lda) {
  int info;
  dpotrf_("L", INT(n), a, STRIDE(lda), &info);
  return info == 0 && (n == 0 || a[(n - 1) * (lda + 1)] > 0); /* a NaN reaches the last pivot */
}

bool kr_cholesky_with_jitter(int64_t n, double *a, int64_t lda, kr_jitter jitter, double *work) {
  /* A failed attempt destroys the lower triangle, so keep a copy in the upper one. */
  enum { STEP = 32 };
  for (int64_t start = 0; jitter.attempts > 1 && start < n; start += STEP)
    for (int64_t i = start; i < n; i++)
      for (int64_t j = start; j < kr_min(i, start + STEP); j++)
        a[j + i * lda] = a[i + j * lda];
  for (int64_t i = 0; i < n; i++)
    work[i] = a[i * (lda + 1)];
  double share = jitter.first;
  for (int attempt = 0; attempt < jitter.attempts; attempt++, share *= jitter.growth) {
    for (int64_t j = 0; j < n; j++) {
      a[j * (lda + 1)] = work[j] + share * (jitter.scale ? jitter.scale : work)[j];
      for (int64_t i = j + 1; attempt && i < n; i++)
        a[i + j * lda] = a[j + i * lda];
    }
    if (kr_cholesky(n, a, lda))
      return true;
  }
  return false;
}

void kr_solve_lower(char op, int64_t n, int64_t count, const double *l, int64_t ldl, double *b,
                    int64_t ldb) {
  if (count == 1)
    dtrsv_("L", &op, "N", INT(n), l, STRIDE(ldl), b, INT(1));
  else
    dtrsm_("L", "L", &op, "N", INT(n), INT(count), &(double){1}, l, STRIDE(ldl), b, STRIDE(ldb));
}

void kr_solve_damped(int64_t size, double *matrix, const double *scale, double *right) {
  for (int64_t a = 0; a < size; a++)
    matrix[a * (size + 1)] += 1e-9 * scale[a * (size + 1)] + 1e-300;
  kr_cholesky(size, matrix, size);
  kr_solve_lower('N', size, 1, matrix, size, right, size);
  kr_solve_lower('T', size, 1, matrix, size, right, size);
}

void kr_invert_lower(int64_t n, double *l, int64_t ldl) {
  int info;
  dtrtri_("L", "N", INT(n), l, STRIDE(ldl), &info);
}

void kr_multiply_triangular(const char *how, int64_t m, int64_t n, double alpha, const double *t,
                            int64_t ldt, double *b, int64_t ldb) {
  dtrmm_(how, how + 1, how + 2, "N", INT(m), INT(n), &alpha, t, STRIDE(ldt), b, STRIDE(ldb));
}

int64_t kr_grams_size(const int64_t *starts, int64_t count) {
  int64_t size = 0;
  for (int64_t i = 0; i < count; i++)
    size += (starts[i + 1] - starts[i]) * (starts[i + 1] - starts[i]);
  return size;
}

void kr_add_grams(int64_t rows, const double *a, int64_t lda, const int64_t *starts, int64_t count,
                  double *grams) {
  for (int64_t i = 0; i < count; i++) {
    int64_t width = starts[i + 1] - starts[i];
    if (width == 1)
      *grams += kr_dot(rows, a, a);
    else
      dsyrk_("L", "T", INT(width), INT(rows), &(double){1}, a, STRIDE(lda), &(double){1}, grams,
             STRIDE(width));
    a += width * lda;
    grams += width * width;
  }
}

void kr_eigenvalues(int64_t n, double *a, int64_t lda, double *values, double *work) {
  int info;
  dsyev_("N", "L", INT(n), a, STRIDE(lda), values, work, STRIDE(3 * n), &info);
}

bool kr_eigenvectors(kr_context *context, int64_t n, double *a, double *values) {
  int64_t size = 1 + 70 * n + 2 * n * n, integers = 3 + 5 * n;
  double *work = kr_allocate(context, size + integers, sizeof *work);
  int info = 0;
  if (work)
    dsyevd_("V", "L", INT(n), a, STRIDE(n), values, work, INT(size), (int *)(work + size),
            INT(integers), &info);
  kr_free(work);
  return work && (!info || kr_fail(context, KR_ERROR_NUMERIC, "LAPACK found no eigenvectors"));
}

void kr_add_outer_products(int64_t n, int64_t count, double alpha, const double *a, double *c) {
  dsyrk_("L", "N", INT(n), INT(count), &alpha, a, STRIDE(n), &(double){1}, c, STRIDE(n));
}

double kr_dot(int64_t count, const double *a, const double *b) {
  /* Not BLAS: every rank must get the same bits, whatever its processor and threads. */
  double sums[4] = {};
  int64_t i = 0;
  for (; i + 4 <= count; i += 4)
    for (int lane = 0; lane < 4; lane++)
      sums[lane] += a[i + lane] * b[i + lane];
  for (; i < count; i++)
    sums[0] += a[i] * b[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

const char *kr_blas_name(void) {
  return openblas_get_config ? openblas_get_config() : "not OpenBLAS";
}

void kr_blas_use_threads(const kr_context *context) {
  if (openblas_set_num_threads)
    openblas_set_num_threads(context->threads);
}

bool kr_flush_subnormals(bool flush) {
#ifdef __x86_64__
  const unsigned flush_bits = 0x8040; /* FTZ and DAZ */
  bool earlier = _mm_getcsr() & flush_bits;
#pragma omp parallel
  _mm_setcsr(flush ? _mm_getcsr() | flush_bits : _mm_getcsr() & ~flush_bits);
  return earlier;
#else
  return flush;
#endif
}
