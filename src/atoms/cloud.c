#include "atoms/cloud.h"

#include "base/comm.h"
#include "linalg/dense.h"

#include <math.h>
#include <omp.h>
#include <string.h>

enum { HEADER = sizeof(kr_cloud) / sizeof(double), QUERIES = 48, SOURCES = 48 };
/* Doubles of sources that stay in the second cache while the queries pass by. */
enum { CACHED = 48 << 10 };

kr_sites kr_cloud_sites(const kr_basis *basis, const kr_cloud *cloud, int type) {
  int64_t count = cloud->counts[type], width = basis->widths[type], padded = kr_round_up(count, 8);
  double *start = (double *)cloud + cloud->starts[type], *points = start + 3 * padded;
  return (kr_sites){count,
                    width,
                    points,
                    start,
                    start + padded,
                    cloud->has_vectors ? points + count * width : nullptr,
                    start + 2 * padded};
}

void kr_cloud_lay_out(const kr_basis *basis, kr_cloud *header) {
  header->size = HEADER;
  for (int type = 0; type < basis->settings.types; type++) {
    header->starts[type] = header->size;
    header->size += 3 * kr_round_up(header->counts[type], 8) +
                    (1 + header->has_vectors) * header->counts[type] * basis->widths[type];
  }
}

static void copy_points(const kr_basis *basis, kr_structure structure, kr_cursor cursor,
                        kr_cloud *cloud) {
  for (int64_t atom = 0; atom < structure.sample.atom_count; atom++) {
    int type = (int)structure.types[atom];
    kr_sites sites = kr_cloud_sites(basis, cloud, type);
    int64_t place = cursor.places[type]++;
    memcpy(sites.points + place * sites.width, structure.points,
           (size_t)sites.width * sizeof(double));
    sites.norms[place] = kr_norm(KR_SQUARED_EUCLIDEAN, structure.points, sites.width);
    structure.points += sites.width;
  }
}

bool kr_gather_sites(kr_context *context, const kr_basis *basis, const kr_ragged *records,
                     const bool *chosen, bool has_vectors, kr_gathering *self) {
  kr_cloud header = {.has_vectors = has_vectors};
  self->records = KR_TAKE(context, &self->pool, int64_t, records->count);
  self->cursors = KR_TAKE(context, &self->pool, kr_cursor, records->count);
  self->most_atoms = kr_most_atoms(records);
  for (int64_t i = 0; !context->status && i < records->count; i++) {
    if (chosen && !chosen[i])
      continue;
    kr_structure structure = kr_structure_view(kr_record(records, i));
    memcpy(self->cursors[self->count].places, header.counts, sizeof header.counts);
    self->records[self->count++] = i;
    for (int64_t atom = 0; atom < structure.sample.atom_count; atom++)
      header.counts[(int)structure.types[atom]]++;
  }
  kr_cloud_lay_out(basis, &header);
  self->cloud = (kr_cloud *)KR_TAKE(context, &self->pool, double, header.size);
  if (context->status)
    return false;
  *self->cloud = header;
#pragma omp parallel for if (self->count > 16)
  for (int64_t i = 0; i < self->count; i++)
    copy_points(basis, kr_structure_view(kr_record(records, self->records[i])), self->cursors[i],
                self->cloud);
  return true;
}

/* `rows` are NULL unless it has directions. */
static void fold(const kr_basis *basis, kr_structure structure, double weight, const double *rows,
                 kr_cursor cursor, kr_cloud *cloud, double *work) {
  int64_t atoms = structure.sample.atom_count;
  double *dofs = work + kr_describer_size(basis, atoms);
  kr_describer describer;
  if (rows) {
    describer = kr_describer_start(basis, structure, work);
    kr_rows_to_dofs(&structure, rows, dofs);
  }
  for (int64_t atom = 0; atom < atoms; atom++) {
    int type = (int)structure.types[atom];
    kr_sites sites = kr_cloud_sites(basis, cloud, type);
    int64_t place = cursor.places[type]++, at = place * sites.width;
    sites.scalars[place] = weight * kr_atom_weight(basis, &structure);
    if (!rows)
      continue;
    kr_describer_visit(&describer, atom);
    kr_describe(&describer, nullptr, true);
    kr_describer_push(&describer, dofs, sites.vectors + at);
    sites.extras[place] = kr_dot(sites.width, sites.vectors + at, sites.points + at);
  }
}

bool kr_fold_sites(kr_context *context, const kr_basis *basis, const kr_ragged *records,
                   const int64_t *starts, const double *coefficients, kr_gathering *self) {
  int64_t step = kr_structure_work_size(basis, self->most_atoms);
  double *work = kr_allocate(context, step * context->threads, sizeof *work);
#pragma omp parallel for schedule(dynamic) if (starts)
  for (int64_t i = 0; i < (work ? self->count : 0); i++) {
    int64_t index = self->records[i];
    kr_structure structure = kr_structure_view(kr_record(records, index));
    const double *own = coefficients + (starts ? starts[index] - starts[0] : index);
    fold(basis, structure, !starts || structure.value_rows ? own[0] : 0,
         starts && kr_gradient_rows(&structure) ? own + structure.value_rows : nullptr,
         self->cursors[i], self->cloud, work + step * omp_get_thread_num());
  }
  kr_free(work);
  return work != nullptr;
}

void kr_cloud_clear(const kr_basis *basis, kr_cloud *queries) {
  for (int type = 0; type < basis->settings.types; type++) {
    kr_sites sites = kr_cloud_sites(basis, queries, type);
    memset(sites.scalars, 0, (size_t)kr_round_up(sites.count, 8) * sizeof(double));
    for (int64_t i = 0; i < sites.count; i++)
      sites.extras[i] = INFINITY;
    if (sites.vectors)
      memset(sites.vectors, 0, (size_t)(sites.count * sites.width) * sizeof(double));
  }
}

static kr_sites slice(kr_sites sites, int64_t first, int64_t most) {
  int64_t at = first * sites.width;
  return (kr_sites){kr_min(most, sites.count - first),
                    sites.width,
                    sites.points + at,
                    sites.norms + first,
                    sites.scalars + first,
                    sites.vectors ? sites.vectors + at : nullptr,
                    sites.extras + first};
}

static void respond(const kr_coupling_loops *loops, kr_kernel kernel, kr_sites sources,
                    double floor, kr_sites queries, kr_coupling *coupling) {
  kr_set_queries(coupling, kernel, queries.width, queries.points, queries.count);
  coupling->floor = floor;
  for (int64_t first = 0; first < sources.count; first += SOURCES) {
    kr_sites some = slice(sources, first, SOURCES);
    loops->couple(coupling, some.points, some.norms, some.count, some.vectors || queries.vectors);
    loops->excite(coupling,
                  &(kr_excitation){.count = some.count,
                                   .weights = some.scalars,
                                   .directions = some.vectors,
                                   .offsets = some.extras},
                  queries.scalars, queries.vectors, true);
  }
  for (int64_t i = 0; i < queries.count; i++)
    queries.extras[i] = fmin(queries.extras[i], coupling->nearest[i]);
}

/* One thread's share of the queries. */
static void respond_share(const kr_basis *basis, kr_kernel kernel, const kr_cloud *sources,
                          double floor, kr_cloud *queries, int thread, int threads,
                          double *scratch) {
  for (int type = 0; type < basis->settings.types; type++) {
    kr_sites all = kr_cloud_sites(basis, sources, type),
             asking = kr_cloud_sites(basis, queries, type);
    int64_t span = kr_round_up(CACHED / all.width / (1 + sources->has_vectors) + 1, SOURCES);
    for (int64_t source = 0; source < all.count; source += span)
      for (int64_t query = (int64_t)thread * QUERIES; query < asking.count;
           query += (int64_t)threads * QUERIES)
        respond(basis->loops, kernel, slice(all, source, span), floor,
                slice(asking, query, QUERIES), (kr_coupling *)scratch);
  }
}

void kr_cloud_respond(const kr_basis *basis, kr_kernel kernel, const kr_cloud *sources,
                      double floor, kr_cloud *queries, double *scratch) {
  respond_share(basis, kernel, sources, floor, queries, 0, 1, scratch);
}

bool kr_cloud_share(kr_context *context, const kr_cloud *own, int root, kr_cloud **copy) {
  int64_t size = own->size;
  kr_broadcast(context, &size, sizeof size, root);
  *copy = kr_grow(context, *copy, size, sizeof(double));
  if (!kr_agree(context) || !*copy)
    return false;
  if (context->rank == root)
    memcpy(*copy, own, (size_t)size * sizeof(double));
  kr_broadcast(context, *copy, (size_t)size * sizeof(double), root);
  return true;
}

bool kr_cloud_sweep(kr_context *context, const kr_basis *basis, kr_kernel kernel,
                    const kr_cloud *sources, double floor, kr_cloud *queries) {
  int64_t step = kr_coupling_size(basis->widest);
  double *scratch = kr_allocate(context, step * context->threads, sizeof *scratch);
  kr_cloud *visiting = nullptr;
  bool ok = kr_agree(context);
  if (ok)
    kr_cloud_clear(basis, queries);
  for (int root = 0; ok && root < context->ranks; root++) {
    ok = context->ranks == 1 || kr_cloud_share(context, sources, root, &visiting);
#pragma omp parallel
    if (ok)
      respond_share(basis, kernel, visiting ? visiting : sources, floor, queries,
                    omp_get_thread_num(), omp_get_num_threads(),
                    scratch + step * omp_get_thread_num());
  }
  kr_free(visiting);
  kr_free(scratch);
  return ok && kr_keep_going(context);
}

void kr_unfold_sites(const kr_cloud *queries, kr_cursor cursor, kr_describer *describer,
                     double *dofs) {
  int64_t atoms = describer->structure.sample.atom_count;
  memset(dofs, 0, (size_t)kr_dof_count(atoms) * sizeof *dofs);
  for (int64_t atom = 0; atom < atoms; atom++) {
    kr_describer_visit(describer, atom);
    kr_describe(describer, nullptr, true);
    kr_sites sites = kr_cloud_sites(describer->basis, queries, describer->type);
    kr_describer_pull(describer, sites.vectors + cursor.places[describer->type]++ * sites.width,
                      dofs);
  }
}

double kr_sum_sites(const kr_basis *basis, const kr_cloud *queries, kr_cursor cursor,
                    const kr_structure *structure, double *shares, double *farthest) {
  double sum = 0, largest = 0;
  for (int64_t atom = 0; atom < structure->sample.atom_count; atom++) {
    int type = (int)structure->types[atom];
    kr_sites sites = kr_cloud_sites(basis, queries, type);
    int64_t place = cursor.places[type]++;
    double share = kr_atom_weight(basis, structure) * sites.scalars[place];
    sum += share;
    largest = fmax(largest, sites.extras[place]);
    if (shares)
      shares[atom] = share;
  }
  *farthest = sqrt(largest);
  return sum;
}
