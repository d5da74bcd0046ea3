/* Products with K. Collective. Vectors are columns, and every rank holds them whole. */
#pragma once

#include "kernel/operator.h"
#include "linalg/triangle.h"

/* y = K(rows, columns) x for `count` vectors, without storing K. `phase` may be NULL. */
bool kr_product(kr_context *context, const kr_operator *op, kr_rows rows, kr_rows columns,
                const double *x, int64_t count, double *y, const char *phase);

/* y = K(rows, rows) x, from one triangle. */
bool kr_symmetric_product(kr_context *context, const kr_operator *op, kr_rows rows, const double *x,
                          int64_t count, double *y);

/* K(rows, columns) itself, on every rank. */
bool kr_kernel_block(kr_context *context, const kr_operator *op, kr_rows rows, kr_rows columns,
                     double *block);

/* y = A x for a stored fp64 matrix. */
bool kr_stored_product(kr_context *context, const kr_triangle *matrix, const double *x,
                       int64_t count, double *y);
