#include "atoms/operator.h"

#include "atoms/cloud.h"
#include "atoms/tile.h"
#include "base/comm.h"

#include <math.h>
#include <omp.h>

typedef struct {
  kr_operator base;
  const kr_basis *basis;
} atomic_operator;

static const kr_basis *basis_of(const kr_operator *self) {
  return ((const atomic_operator *)self)->basis;
}

static int64_t row_count(const kr_operator *self, const double *record) {
  (void)self;
  kr_structure structure = kr_structure_view(record);
  return structure.value_rows + kr_gradient_rows(&structure);
}

static int64_t packed_size(const kr_operator *self, const kr_piece *pieces, int64_t count) {
  return kr_atomic_block_size(basis_of(self), pieces, count);
}

static void pack(const kr_operator *self, const kr_piece *pieces, int64_t count, double *block,
                 double *scratch) {
  kr_atomic_pack(basis_of(self), pieces, count, block, scratch);
}

static void fill(const kr_operator *self, const void *rows, const void *columns, double *tile,
                 int64_t stride, double *scratch) {
  kr_atomic_tile(basis_of(self), self->kernel, rows, columns, tile, stride, scratch);
}

/* This rank's samples among some rows, with a number for each of all their rows. */
typedef struct {
  kr_rows rows;
  int64_t first, end;
  double *values;
  kr_gathering sites;
} product_side;

/* Takes the numbers of the listed rows from `x`, unless that is NULL. */
static bool gather_side(kr_context *context, const kr_basis *basis, kr_rows rows, const double *x,
                        product_side *self) {
  const kr_sharded *records = rows.records;
  *self = (product_side){.rows = rows,
                         .first = kr_first_row(rows, records->first),
                         .end = kr_first_row(rows, records->first + records->local.count)};
  self->values = KR_TAKE(context, &self->sites.pool, double, self->end - self->first);
  bool *chosen = KR_TAKE(context, &self->sites.pool, bool, records->local.count);
  for (int64_t i = 0; !context->status && i < rows.count; i++) {
    int64_t row = kr_row_at(rows, i);
    if (row >= self->first && row < self->end) {
      chosen[kr_sample_of(rows, row) - records->first] = true;
      self->values[row - self->first] += x ? x[i] : 0;
    }
  }
  return !context->status && kr_gather_sites(context, basis, &records->local, chosen,
                                             rows.starts != nullptr, &self->sites);
}

static void unfold(const kr_basis *basis, product_side *self, int64_t index, double *work) {
  const kr_sharded *records = self->rows.records;
  const kr_cloud *cloud = self->sites.cloud;
  int64_t local = self->sites.records[index];
  kr_structure structure = kr_structure_view(kr_record(&records->local, local));
  double *own = self->values + kr_first_row(self->rows, records->first + local) - self->first,
         unused;
  if (!self->rows.starts || structure.value_rows)
    *own++ = kr_sum_sites(basis, cloud, self->sites.cursors[index], &structure, nullptr, &unused);
  if (!self->rows.starts || !kr_gradient_rows(&structure))
    return;
  double *dofs = work + kr_describer_size(basis, structure.sample.atom_count);
  kr_describer describer = kr_describer_start(basis, structure, work);
  kr_unfold_sites(cloud, self->sites.cursors[index], &describer, dofs);
  kr_dofs_to_rows(&structure, dofs, own);
}

static bool product(kr_context *context, const kr_operator *op, kr_rows rows, kr_rows columns,
                    const double *x, double *y) {
  const kr_basis *basis = basis_of(op);
  product_side from, to;
  if (gather_side(context, basis, columns, x, &from))
    kr_fold_sites(context, basis, &columns.records->local,
                  columns.starts ? columns.starts + columns.records->first : nullptr, from.values,
                  &from.sites);
  gather_side(context, basis, rows, nullptr, &to);
  int64_t step = kr_structure_work_size(basis, to.sites.most_atoms);
  double *work = KR_TAKE(context, &to.sites.pool, double, step * context->threads);
  bool ok = kr_cloud_sweep(context, basis, op->kernel, from.sites.cloud, -1, to.sites.cloud);
  if (ok) {
#pragma omp parallel for schedule(dynamic)
    for (int64_t i = 0; i < to.sites.count; i++)
      unfold(basis, &to, i, work + step * omp_get_thread_num());
    for (int64_t i = 0; i < rows.count; i++) {
      int64_t row = kr_row_at(rows, i);
      y[i] = row >= to.first && row < to.end ? to.values[row - to.first] : 0;
    }
    kr_sum(context, y, rows.count);
  }
  kr_pool_release(&from.sites.pool);
  kr_pool_release(&to.sites.pool);
  return ok;
}

/* Means over the samples. */
typedef struct {
  double atoms[KR_MOST_TYPES];
  double rows, gradient_rows;
  double entries; /* pairs of an atom and a slope row that depends on it */
} census;

static census take_census(const kr_context *context, const kr_basis *basis,
                          const kr_sharded *training) {
  census sums = {};
  for (int64_t i = 0; i < training->local.count; i++) {
    kr_structure structure = kr_structure_view(kr_record(&training->local, i));
    int64_t atoms = structure.sample.atom_count, seen = 0;
    const double *sights = structure.points + kr_points_length(basis, &structure);
    for (int64_t atom = 0; atom < atoms; atom++) {
      sums.atoms[(int)structure.types[atom]]++;
      seen += !kr_has_cartesian_rows(&structure) || kr_sees(sights, atoms, 0, atom);
    }
    sums.rows += (double)structure.value_rows;
    sums.gradient_rows += (double)kr_gradient_rows(&structure);
    sums.entries += (double)(structure.force_rows * seen + structure.strain_rows * atoms);
  }
  sums.rows += sums.gradient_rows;
  double *all = (double *)&sums;
  kr_sum(context, all, sizeof sums / sizeof *all);
  for (size_t i = 0; i < sizeof sums / sizeof *all; i++)
    all[i] /= (double)training->total;
  return sums;
}

static kr_operator_cost cost_of(const kr_basis *basis, census mean) {
  double atoms = 0, pairs = 0, products = 0, points = 0;
  for (int type = 0; type < basis->settings.types; type++) {
    atoms += mean.atoms[type];
    pairs += mean.atoms[type] * mean.atoms[type];
    products += mean.atoms[type] * mean.atoms[type] * (double)basis->widths[type];
    points += mean.atoms[type] * (double)basis->widths[type];
  }
  double rows_on_atom = mean.entries / atoms, area = mean.rows * mean.rows;
  double values = 2.2 * products + 75 * pairs;
  double fill =
      (values + rows_on_atom * (8 * products + 30 * pairs + 2.6 * mean.rows * points)) / area;
  return (kr_operator_cost){
      .fill = fill,
      .multiply = mean.gradient_rows > 0 ? 2 * (9 * products + 120 * pairs) / area : fill,
      .row_size = points * (1 + rows_on_atom / 2) / mean.rows,
      .rows_per_sample = llround(mean.rows),
      .atoms = atoms};
}

kr_operator *kr_atomic_operator(kr_context *context, kr_kernel kernel, const kr_basis *basis,
                                const kr_sharded *training, bool has_gradients) {
  census mean = take_census(context, basis, training);
  int64_t most_atoms = kr_largest(context, kr_most_atoms(&training->local));

  atomic_operator *self = kr_allocate(context, 1, sizeof *self);
  if (self)
    *self = (atomic_operator){
        {.row_count = has_gradients ? row_count : nullptr,
         .packed_size = packed_size,
         .pack = pack,
         .fill = fill,
         .product = has_gradients ? product : nullptr,
         .scratch_size = kr_atomic_tile_scratch(basis),
         .pack_scratch_size = has_gradients ? kr_atomic_pack_scratch(basis, most_atoms) : 0,
         .tiles = basis->tiles,
         .kernel = kernel,
         .cost = cost_of(basis, mean)},
        basis};
  return self ? &self->base : nullptr;
}
