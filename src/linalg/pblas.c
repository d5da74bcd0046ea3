#include "linalg/pblas.h"

#include "base/memory.h"
#include "base/process.h"
#include "linalg/fortran.h"

enum { BLACS_CONTEXT = 1, STRIDE = 8 }; /* places in a descriptor */

/* Replaces ScaLAPACK's, whose answer of 32 costs a third of the speed. */
KR_API int pilaenv_(const int *context, const char *precision);
int pilaenv_(const int *context, const char *precision) {
  (void)context;
  (void)precision;
  return KR_PBLAS_STEP;
}

kr_blacs kr_blacs_open(const kr_context *context, kr_grid grid) {
  kr_blacs blacs = {.handle = -1, .context = -1};
  if (context->has_mpi) {
    KR_LOCK_BLOCK;
    blacs.context = blacs.handle = Csys2blacs_handle(context->comm);
    Cblacs_gridinit(&blacs.context, "Row", grid.rows.ranks, grid.columns.ranks);
    MPI_Comm_split(context->comm, grid.rows.rank, grid.columns.rank, &blacs.in_row);
    MPI_Comm_split(context->comm, grid.columns.rank, grid.rows.rank, &blacs.in_column);
  }
  return blacs;
}

void kr_blacs_close(kr_blacs blacs) {
  if (blacs.context >= 0) {
    MPI_Comm_free(&blacs.in_row);
    MPI_Comm_free(&blacs.in_column);
    KR_LOCK_BLOCK;
    Cblacs_gridexit(blacs.context);
    Cfree_blacs_system_handle(blacs.handle);
  }
}

kr_part kr_part_make(kr_blacs blacs, kr_grid grid, int64_t origin, int64_t rows, int64_t columns,
                     bool single, void *values, int64_t stride) {
  int block = (int)grid.rows.block, first_block = (int)(origin / block);
  return (kr_part){.values = values,
                   .single = single,
                   .descriptor = {1, blacs.context, (int)rows, (int)columns, block, block,
                                  first_block % grid.rows.ranks, first_block % grid.columns.ranks,
                                  (int)kr_max(stride, 1)}};
}

kr_part kr_part_local(bool single, void *values, int64_t stride) {
  return (kr_part){values, single, {[BLACS_CONTEXT] = -1, [STRIDE] = (int)kr_max(stride, 1)}, 0, 0};
}

kr_part kr_part_from(kr_part part, int64_t row, int64_t column) {
  part.row += (int)row;
  part.column += (int)column;
  return part;
}

static bool is_local(kr_part part) {
  return part.descriptor[BLACS_CONTEXT] < 0;
}

static void *corner(kr_part part) {
  int64_t index = part.row + (int64_t)part.column * part.descriptor[STRIDE];
  return part.single ? (void *)((float *)part.values + index) : (double *)part.values + index;
}

static const void *unit(kr_part part, int sign) {
  static const float floats[] = {-1, 1};
  static const double doubles[] = {-1, 1};
  return part.single ? (const void *)&floats[sign > 0] : &doubles[sign > 0];
}

#define LOCAL(part) corner(part), &(part).descriptor[STRIDE]
#define GLOBAL(part) (part).values, INT((part).row + 1), INT((part).column + 1), (part).descriptor

int kr_part_factor(int64_t n, kr_part a) {
  int info;
  if (is_local(a))
    (a.single ? spotrf_ : dpotrf_)("L", INT(n), LOCAL(a), &info);
  else
    (a.single ? pspotrf_ : pdpotrf_)("L", INT(n), GLOBAL(a), &info);
  return info;
}

void kr_part_solve_both(int64_t n, int64_t count, kr_part l, kr_part b) {
  int info;
  if (is_local(l) || l.single) {
    kr_part_solve('L', 'N', n, count, l, b);
    kr_part_solve('L', 'T', n, count, l, b);
  } else {
    pdpotrs_("L", INT(n), INT(count), GLOBAL(l), GLOBAL(b), &info);
  }
}

void kr_part_solve(char side, char op, int64_t m, int64_t n, kr_part l, kr_part b) {
  bool vector = side == 'L' && n == 1;
  if (is_local(l) && vector)
    (l.single ? strsv_ : dtrsv_)("L", &op, "N", INT(m), LOCAL(l), corner(b), INT(1));
  else if (is_local(l))
    (l.single ? strsm_ : dtrsm_)(&side, "L", &op, "N", INT(m), INT(n), unit(l, 1), LOCAL(l),
                                 LOCAL(b));
  else if (vector && m > 1) /* with one row, PBLAS would take the vector for a row */
    (l.single ? pstrsv_ : pdtrsv_)("L", &op, "N", INT(m), GLOBAL(l), GLOBAL(b), INT(1));
  else
    (l.single ? pstrsm_ : pdtrsm_)(&side, "L", &op, "N", INT(m), INT(n), unit(l, 1), GLOBAL(l),
                                   GLOBAL(b));
}

void kr_part_subtract_product(const char *ops, int64_t m, int64_t n, int64_t k, kr_part a,
                              kr_part b, kr_part c) {
  bool vector = n == 1 && ops[1] == 'N';
  int64_t a_rows = ops[0] == 'N' ? m : k, a_columns = ops[0] == 'N' ? k : m;
  if (is_local(a) && vector)
    (a.single ? sgemv_ : dgemv_)(ops, INT(a_rows), INT(a_columns), unit(a, -1), LOCAL(a), corner(b),
                                 INT(1), unit(a, 1), corner(c), INT(1));
  else if (is_local(a))
    (a.single ? sgemm_ : dgemm_)(ops, ops + 1, INT(m), INT(n), INT(k), unit(a, -1), LOCAL(a),
                                 LOCAL(b), unit(a, 1), LOCAL(c));
  else if (vector)
    (a.single ? psgemv_ : pdgemv_)(ops, INT(a_rows), INT(a_columns), unit(a, -1), GLOBAL(a),
                                   GLOBAL(b), INT(1), unit(a, 1), GLOBAL(c), INT(1));
  else
    (a.single ? psgemm_ : pdgemm_)(ops, ops + 1, INT(m), INT(n), INT(k), unit(a, -1), GLOBAL(a),
                                   GLOBAL(b), unit(a, 1), GLOBAL(c));
}
