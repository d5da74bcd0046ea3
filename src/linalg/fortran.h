/* BLAS, LAPACK, BLACS and ScaLAPACK, which ship no common C header. For src/linalg alone. Only the
 * first letter of a character argument is read, so its hidden length is left out. */
#pragma once

#include <mpi.h>

typedef const char *flag;
typedef const int *integer;

/* The plan has checked that every size fits. */
#define INT(value) (&(int){(int)(value)})

/* Numbers are `void`, so that one type serves both precisions. */
typedef void potrf_routine(flag, integer n, void *a, integer lda, int *info);
typedef void trsm_routine(flag, flag, flag, flag, integer m, integer n, const void *alpha,
                          const void *a, integer lda, void *b, integer ldb);
typedef void trsv_routine(flag, flag, flag, integer n, const void *a, integer lda, void *x,
                          integer step);
typedef void syrk_routine(flag, flag, integer n, integer k, const void *alpha, const void *a,
                          integer lda, const void *beta, void *c, integer ldc);
typedef void gemm_routine(flag, flag, integer m, integer n, integer k, const void *alpha,
                          const void *a, integer lda, const void *b, integer ldb, const void *beta,
                          void *c, integer ldc);
typedef void gemv_routine(flag, integer m, integer n, const void *alpha, const void *a, integer lda,
                          const void *x, integer x_step, const void *beta, void *y, integer y_step);

potrf_routine spotrf_, dpotrf_;
trsm_routine strsm_, dtrsm_, dtrmm_;
trsv_routine strsv_, dtrsv_;
syrk_routine dsyrk_;
gemm_routine sgemm_, dgemm_;
gemv_routine sgemv_, dgemv_;

void dsyevd_(flag, flag, integer n, double *a, integer lda, double *values, double *work,
             integer work_size, int *integers, integer integer_count, int *info);
void dsyev_(flag, flag, integer n, double *a, integer lda, double *values, double *work,
            integer work_size, int *info);

void dsymv_(flag, integer n, const double *alpha, const double *a, integer lda, const double *x,
            integer x_step, const double *beta, double *y, integer y_step);
void dtrtri_(flag, flag, integer n, double *a, integer lda, int *info);
void dsytrd_sy2sb_(flag, integer n, integer width, double *a, integer lda, double *band,
                   integer band_stride, double *scales, double *work, integer work_size, int *info);
void dorgqr_(integer m, integer n, integer k, double *a, integer lda, const double *scales,
             double *work, integer work_size, int *info);

/* A distributed matrix is its local array, the row and column of a corner, and a descriptor. */
#define DISTRIBUTED void *, integer, integer, integer
typedef void ppotrf_routine(flag, integer n, DISTRIBUTED, int *info);
typedef void ppotrs_routine(flag, integer n, integer count, DISTRIBUTED, DISTRIBUTED, int *info);
typedef void ptrsm_routine(flag, flag, flag, flag, integer m, integer n, const void *alpha,
                           DISTRIBUTED, DISTRIBUTED);
typedef void ptrsv_routine(flag, flag, flag, integer n, DISTRIBUTED, DISTRIBUTED, integer step);
typedef void pgemm_routine(flag, flag, integer m, integer n, integer k, const void *alpha,
                           DISTRIBUTED, DISTRIBUTED, const void *beta, DISTRIBUTED);
typedef void pgemv_routine(flag, integer m, integer n, const void *alpha, DISTRIBUTED, DISTRIBUTED,
                           integer x_step, const void *beta, DISTRIBUTED, integer y_step);
#undef DISTRIBUTED

ppotrf_routine pspotrf_, pdpotrf_;
ppotrs_routine pdpotrs_;
ptrsm_routine pstrsm_, pdtrsm_;
ptrsv_routine pstrsv_, pdtrsv_;
pgemm_routine psgemm_, pdgemm_;
pgemv_routine psgemv_, pdgemv_;

int Csys2blacs_handle(MPI_Comm comm);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridexit(int context);

/* NULL with any other BLAS. */
__attribute__((weak)) char *openblas_get_config(void);
__attribute__((weak)) void openblas_set_num_threads(int threads);
