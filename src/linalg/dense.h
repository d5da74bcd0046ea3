/* Dense linear algebra on one rank. Matrices are column-major. */
#pragma once

#include "base/context.h"

/* C = alpha op(A) op(B) + beta C, with C m x n. `ops` is "NN", "NT", "TN" or "TT". */
void kr_gemm(const char *ops, int64_t m, int64_t n, int64_t k, double alpha, const double *a,
             int64_t lda, const double *b, int64_t ldb, double beta, double *c, int64_t ldc);

/* The lower triangle of C -= A^T A, with A k x n. */
void kr_subtract_gram(int64_t n, int64_t k, const double *a, int64_t lda, double *c, int64_t ldc);

/* y = A x, from the lower triangle of A. */
void kr_symmetric_times(int64_t n, const double *a, int64_t lda, const double *x, double *y);

/* The lower Cholesky factor, in place. False if the matrix is not positive definite. */
bool kr_cholesky(int64_t n, double *a, int64_t lda);

/* Shares of `scale` to add to a diagonal: `first`, and then `growth` times as much in each further
 * attempt. */
typedef struct {
  double first, growth;
  int attempts;
  const double *scale; /* one for each row; NULL stands for the diagonal itself */
} kr_jitter;

/* The same for a matrix that rounding may have made indefinite. It destroys the upper triangle,
 * and `work` has room for n doubles. False if even the largest jitter does not help. */
bool kr_cholesky_with_jitter(int64_t n, double *a, int64_t lda, kr_jitter jitter, double *work);

/* B = op(L)^-1 B, with B n x count and `op` 'N' or 'T'. */
void kr_solve_lower(char op, int64_t n, int64_t count, const double *l, int64_t ldl, double *b,
                    int64_t ldb);

/* One step on normal equations, which it destroys, damped by a little of the diagonal of `scale`. A
 * few such steps reach the least-squares solution of least norm, which matters where elements
 * always come in the same ratio. */
enum { KR_DAMPED_PASSES = 4 };
void kr_solve_damped(int64_t size, double *matrix, const double *scale, double *right);

void kr_invert_lower(int64_t n, double *l, int64_t ldl);

/* B = alpha op(T) B or alpha B op(T), with B m x n. `how` is BLAS's side, triangle and op. */
void kr_multiply_triangular(const char *how, int64_t m, int64_t n, double alpha, const double *t,
                            int64_t ldt, double *b, int64_t ldb);

/* Cuts A's columns, the first of which is number starts[0], at `starts` into `count` runs. Adds the
 * lower triangle of each run's A^T A to a square matrix; those follow each other in `grams`. */
void kr_add_grams(int64_t rows, const double *a, int64_t lda, const int64_t *starts, int64_t count,
                  double *grams);
int64_t kr_grams_size(const int64_t *starts, int64_t count);

/* Ascending, of a symmetric matrix, which is destroyed. `work` has room for 3 n doubles. */
void kr_eigenvalues(int64_t n, double *a, int64_t lda, double *values, double *work);

/* The same, with the vectors in the place of the lower triangle. Fails locally. */
bool kr_eigenvectors(kr_context *context, int64_t n, double *a, double *values);

/* The lower triangle of C += alpha A A^T, with A n x count. */
void kr_add_outer_products(int64_t n, int64_t count, double alpha, const double *a, double *c);

double kr_dot(int64_t count, const double *a, const double *b);

/* The BLAS in use, with its kernels where it tells. */
const char *kr_blas_name(void);

/* Keeps a BLAS that has threads of its own to this rank's share of the cores. */
void kr_blas_use_threads(const kr_context *context);

/* Makes this rank's threads treat subnormal numbers as zero, or restores that: they slow some
 * processors a hundredfold. Returns the earlier setting. */
bool kr_flush_subnormals(bool flush);
