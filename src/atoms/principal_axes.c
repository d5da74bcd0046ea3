/* Finding the axes of atoms/basis.h: a principal component analysis of each element's features. */
#include "atoms/describer.h"
#include "base/comm.h"
#include "base/random.h"
#include "base/sort.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

/* Atoms of each element, taken several times if they are few. */
enum { FEWEST_SAMPLED = 256, MOST_SAMPLED = 3000, SAMPLED_FOR_EACH_FEATURE = 6 };
/* In angstrom. Neighbours move at random by up to this, so that the axes also hold what is near a
 * few structures, or a perfect crystal. */
constexpr double JIGGLE = 0.03;
/* The share of what may be lost that goes to features which are left out before the rotation. */
constexpr double SHARE_OF_FAINT = 0.1;

/* The analysis of one element. */
typedef struct {
  int type;
  const int64_t *weights; /* how often each structure counts */
  int64_t wanted, count;  /* atoms to sample on all ranks, and those of this one */
  int64_t before, total;  /* its atoms on the ranks before this one, and on all */
  double *features;       /* count x all features; later the active ones alone */
  double *mean, *variances;
  double trace;
  int64_t active, *order; /* the features that are not faint come last */
  kr_pool pool;
} analysis;

static int64_t count_atoms(const kr_ragged *structures, const analysis *self) {
  int64_t count = 0;
  for (int64_t i = 0; i < structures->count; i++) {
    kr_structure structure = kr_structure_view(kr_record(structures, i));
    for (int64_t atom = 0; atom < structure.sample.atom_count; atom++)
      count += self->weights[i] * (structure.types[atom] == self->type);
  }
  return count;
}

static void jiggle(uint64_t seed, kr_describer *describer) {
  for (int64_t i = 0; i < describer->count; i++) {
    kr_neighbor *neighbor = describer->neighbors + i;
    double step = fmin(JIGGLE, neighbor->distance / 4);
    for (int axis = 0; axis < 3; axis++)
      neighbor->offset[axis] += step * (2 * kr_uniform(seed, (uint64_t)(3 * i + axis)) - 1);
    neighbor->distance = sqrt(kr_dot(3, neighbor->offset, neighbor->offset));
  }
}

/* One draw from each of `wanted` equal runs of the element's atoms. */
static int64_t drawn_atom(const analysis *self, int64_t draw) {
  return kr_min(self->total - 1, (int64_t)(((double)draw + kr_uniform(1, (uint64_t)draw)) *
                                           (double)self->total / (double)self->wanted));
}

static void sample_atoms(const kr_basis *bare, const kr_ragged *structures, double *work,
                         analysis *self) {
  int64_t draw = 0, seen = self->before;
  while (draw < self->wanted && drawn_atom(self, draw) < seen)
    draw++;
  for (int64_t i = 0; i < structures->count; i++) {
    kr_structure structure = kr_structure_view(kr_record(structures, i));
    kr_describer describer = {};
    for (int64_t atom = 0; atom < structure.sample.atom_count;
         seen += self->weights[i] * (structure.types[atom++] == self->type))
      for (; structure.types[atom] == self->type && draw < self->wanted &&
             drawn_atom(self, draw) < seen + self->weights[i];
           draw++) {
        if (!describer.basis)
          describer = kr_describer_start(bare, structure, work);
        kr_describer_visit(&describer, atom);
        jiggle((uint64_t)draw, &describer);
        kr_describe(&describer, nullptr, false);
        memcpy(self->features + self->count++ * bare->features, describer.features,
               (size_t)bare->features * sizeof(double));
      }
  }
}

/* Centres the sample, and keeps the features that are not faint. */
static void drop_faint(const kr_context *context, const kr_basis *basis, analysis *self) {
  int64_t all = basis->features;
  for (int64_t i = 0; i < self->count; i++)
    for (int64_t j = 0; j < all; j++)
      self->mean[j] += self->features[i * all + j] / (double)self->wanted;
  kr_sum(context, self->mean, all);
  for (int64_t i = 0; i < self->count; i++)
    for (int64_t j = 0; j < all; j++) {
      double deviation = self->features[i * all + j] -= self->mean[j];
      self->variances[j] += deviation * deviation / (double)self->wanted;
    }
  kr_sum(context, self->variances, all);
  kr_broadcast(context, self->variances, (size_t)all * sizeof(double), 0);
  for (int64_t j = 0; j < all; j++)
    self->trace += self->variances[j];
  kr_order_by_key(self->order, all, self->variances);
  double room = SHARE_OF_FAINT * pow(basis->settings.tolerance, 2) * self->trace;
  for (self->active = all; self->active > 1 && (room -= self->variances[*self->order]) >= 0;
       self->active--)
    self->order++;
  kr_sort_indices(self->order, self->active);
  for (int64_t i = 0; i < self->count; i++)
    for (int64_t j = 0; j < self->active; j++)
      self->features[i * self->active + j] = self->features[i * all + self->order[j]];
}

static bool rotate(kr_context *context, kr_pool *pool, analysis *self, kr_basis *basis) {
  int64_t size = self->active, kept = size;
  double *vectors = KR_TAKE(context, &self->pool, double, size *size);
  double *values = KR_TAKE(context, &self->pool, double, size);
  if (!kr_agree(context))
    return false;
  kr_add_outer_products(size, self->count, 1 / (double)self->wanted, self->features, vectors);
  kr_sum(context, vectors, size * size);
  if (context->rank == 0 && kr_eigenvectors(context, size, vectors, values))
    for (double room = (1 - SHARE_OF_FAINT) * pow(basis->settings.tolerance, 2) * self->trace;
         kept > 1 && (room -= values[size - kept]) >= 0;)
      kept--;
  kr_broadcast(context, &kept, sizeof kept, 0);
  int64_t width = kr_round_up(kept, 8);
  kr_basis_widen(context, pool, self->type, width, basis);
  if (!kr_agree(context))
    return false;
  double *axes = basis->axes[self->type];
  for (int64_t k = 0; k < kr_min(width, size); k++)
    for (int64_t j = 0; j < size; j++)
      axes[self->order[j] * width + k] = vectors[(size - 1 - k) * size + j];
  return true;
}

static bool keep_all(kr_context *context, kr_pool *pool, int type, kr_basis *basis) {
  int64_t width = kr_round_up(basis->features, 8);
  if (kr_basis_widen(context, pool, type, width, basis))
    for (int64_t j = 0; j < basis->features; j++)
      basis->axes[type][j * (width + 1)] = 1;
  return kr_agree(context);
}

static bool analyze(kr_context *context, kr_pool *pool, const kr_sharded *structures,
                    analysis *self, kr_basis *basis) {
  kr_basis bare = kr_basis_start(&basis->settings);
  int64_t all = basis->features, own = count_atoms(&structures->local, self);
  int64_t *starts = KR_TAKE(context, &self->pool, int64_t, context->ranks + 1);
  double *work = KR_TAKE(context, &self->pool, double,
                         kr_describer_size(&bare, kr_most_atoms(&structures->local)));
  self->mean = KR_TAKE(context, &self->pool, double, all);
  self->variances = KR_TAKE(context, &self->pool, double, all);
  self->order = KR_TAKE(context, &self->pool, int64_t, all);
  if (!kr_agree(context))
    return false;
  kr_starts(context, own, starts);
  self->before = starts[context->rank];
  self->total = starts[context->ranks];
  self->wanted = kr_max(FEWEST_SAMPLED, kr_min(kr_min(MOST_SAMPLED, SAMPLED_FOR_EACH_FEATURE * all),
                                               16 * self->total));
  self->features =
      KR_TAKE(context, &self->pool, double, (own * self->wanted / self->total + 3) * all);
  if (!kr_agree(context))
    return false;
  sample_atoms(&bare, &structures->local, work, self);
  drop_faint(context, basis, self);
  if (!(basis->settings.tolerance > 0 ? rotate(context, pool, self, basis)
                                      : keep_all(context, pool, self->type, basis)))
    return false;
  /* Distances come from products, which keep their digits near the origin. */
  int64_t width = basis->widths[self->type];
  double *axes = basis->axes[self->type];
  kr_gemm("NN", width, 1, all, -1, axes, width, self->mean, all, 0, axes + all * width, width);
  kr_broadcast(context, axes, (size_t)kr_axes_size(basis, self->type) * sizeof *axes, 0);
  return true;
}

bool kr_basis_fit(kr_context *context, kr_pool *pool, const kr_sharded *structures,
                  kr_basis *self) {
  double variance = 0, atoms = 0;
  kr_pool drawing = {};
  const int64_t *weights = kr_draw_weights(context, &drawing, structures);
  for (int type = 0; weights && type < self->settings.types && !context->status; type++) {
    analysis element = {.type = type, .weights = weights};
    analyze(context, pool, structures, &element, self);
    variance += element.trace * (double)element.total;
    atoms += (double)element.total;
    kr_pool_release(&element.pool);
  }
  kr_pool_release(&drawing);
  self->typical_distance = variance > 0 ? sqrt(2 * variance / atoms) : 1;
  return context->status == KR_OK;
}
