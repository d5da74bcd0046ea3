/* Dense linear algebra on one rank. Matrices are column-major. */
#ifndef KR_LINALG_DENSE_H
#define KR_LINALG_DENSE_H

#include "base/context.h"

/* C = alpha op(A) op(B) + beta C, with C m x n. `ops` is "NN", "NT", "TN" or "TT". */
void kr_gemm(const char *ops, int64_t m, int64_t n, int64_t k, double alpha, const double *a,
             int64_t lda, const double *b, int64_t ldb, double beta, double *c, int64_t ldc);

/* The lower triangle of C -= A^T A, with A k x n. */
void kr_subtract_gram(int64_t n, int64_t k, const double *a, int64_t lda, double *c, int64_t ldc);

/* The lower Cholesky factor, in place. False if the matrix is not positive definite. */
bool kr_cholesky(int64_t n, double *a, int64_t lda);

/* B = op(L)^-1 B, with B n x count and `op` 'N' or 'T'. */
void kr_solve_lower(char op, int64_t n, int64_t count, const double *l, int64_t ldl, double *b,
                    int64_t ldb);

/* Ascending, of a symmetric matrix, which is destroyed. `work` has room for 3 n doubles. */
void kr_eigenvalues(int64_t n, double *a, int64_t lda, double *values, double *work);

double kr_dot(int64_t count, const double *a, const double *b);

/* The BLAS in use, with its kernels where it tells. */
const char *kr_blas_name(void);

/* Keeps a BLAS that has threads of its own to this rank's share of the cores. */
void kr_blas_use_threads(const kr_context *context);

/* Makes this rank's threads treat subnormal numbers as zero, or restores that: they slow some
 * processors a hundredfold. Returns the earlier setting. */
bool kr_flush_subnormals(bool flush);

#endif
