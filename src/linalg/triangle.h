/* The lower triangle of a symmetric matrix, block-cyclic, in fp64 or fp32, and its Cholesky factor.
 * It is stored as trapezoidal column panels, each an ordinary ScaLAPACK matrix; one panel is full
 * storage. Diagonal blocks are stored whole. */
#pragma once

#include "linalg/grid.h"

typedef struct {
  int64_t order;
  kr_grid grid;
  int64_t panel_width; /* a multiple of the block size */
  bool single;
} kr_triangle_shape;

typedef struct kr_triangle kr_triangle;

/* Half storage takes as few panels as keep the waste small and each within 32-bit limits. */
kr_triangle_shape kr_triangle_plan(int64_t order, kr_grid grid, bool full, bool single);

/* On the fullest rank: the bytes of the matrix, and those of the libraries' work space. */
double kr_triangle_bytes(kr_triangle_shape shape);
double kr_triangle_work_bytes(kr_triangle_shape shape);

/* NULL, or the 32-bit limit of ScaLAPACK that this shape breaks. */
const char *kr_triangle_broken_limit(kr_triangle_shape shape);

/* Collective, as are destroy, factor and solve. NULL on failure. */
kr_triangle *kr_triangle_create(kr_context *context, kr_triangle_shape shape);
void kr_triangle_destroy(kr_triangle *triangle);

const kr_triangle_shape *kr_triangle_shape_of(const kr_triangle *triangle);

/* The address of an element that this rank holds, and the stride between columns there. */
void *kr_triangle_at(const kr_triangle *triangle, int64_t row, int64_t column, int64_t *stride);

/* Factors one block column or the rest of a panel, updates all later ones, and advances `*column`,
 * so that work can stop between steps. `*minor` becomes 0, or the order of the first minor that is
 * not positive. */
bool kr_triangle_factor_step(kr_context *context, kr_triangle *triangle, bool one_block,
                             int64_t *column, int64_t *minor);

typedef enum { KR_FORWARD = 1, KR_BACKWARD = 2, KR_BOTH_HALVES = 3 } kr_halves;

/* Overwrites `count` vectors, which every rank holds whole, with L^-1 times them (forward), L^-T
 * times them (backward), or (L L^T)^-1 times them. */
bool kr_triangle_solve(kr_context *context, const kr_triangle *triangle, kr_halves halves,
                       double *vectors, int64_t count);

/* The rest is collective too, and for a factor in fp64. Of L L^T: */
double kr_triangle_log_determinant(const kr_context *context, const kr_triangle *triangle);

/* Replaces L by its inverse M. */
bool kr_triangle_invert(kr_context *context, kr_triangle *triangle);

/* Diagonal blocks of M^T M, the inverse matrix, on every rank and as kr_add_grams lays them out. */
bool kr_triangle_grams(kr_context *context, const kr_triangle *triangle, const int64_t *starts,
                       int64_t count, double *grams);
