/* The steps of a factorisation and of its solves, on parts of block-cyclic matrices of either
 * precision: ScaLAPACK's, or without MPI the same steps in BLAS. For src/linalg alone. */
#pragma once

#include "linalg/grid.h"

typedef struct {
  int handle, context;        /* -1 without MPI */
  MPI_Comm in_row, in_column; /* the ranks that share this one's grid row, and grid column */
} kr_blacs;

/* Collective. */
kr_blacs kr_blacs_open(const kr_context *context, kr_grid grid);
void kr_blacs_close(kr_blacs blacs);

/* A matrix from one of its elements on. */
typedef struct {
  void *values;
  bool single;
  int descriptor[9];
  int row, column;
} kr_part;

/* A rows x columns matrix, dealt as if it began at row and column `origin` of a larger one. */
kr_part kr_part_make(kr_blacs blacs, kr_grid grid, int64_t origin, int64_t rows, int64_t columns,
                     bool single, void *values, int64_t stride);
/* A matrix of this rank alone. */
kr_part kr_part_local(bool single, void *values, int64_t stride);
kr_part kr_part_from(kr_part part, int64_t row, int64_t column);

/* 0, or the order of the first minor that is not positive. */
int kr_part_factor(int64_t n, kr_part a);
/* B = (L L^T)^-1 B. */
void kr_part_solve_both(int64_t n, int64_t count, kr_part l, kr_part b);
/* B = op(L)^-1 B for side 'L', B op(L)^-1 for side 'R', with B m x n. */
void kr_part_solve(char side, char op, int64_t m, int64_t n, kr_part l, kr_part b);
/* C -= op(A) op(B), with C m x n. */
void kr_part_subtract_product(const char *ops, int64_t m, int64_t n, int64_t k, kr_part a,
                              kr_part b, kr_part c);

/* The columns by which PBLAS steps; its work panels are this wide. */
enum { KR_PBLAS_STEP = 256 };
