/* A cloud holds the points of many structures' atoms, by element. A training atom is a source: the
 * coefficients of its structure's rows, taken through the Jacobian, give it a weight and a
 * direction (see atoms/coupling.h). An atom to predict for is a query: it collects a value and a
 * gradient, its response, from the sources. That needs no Jacobian to be kept, so products and
 * predictions both go this way. */
#pragma once

#include "atoms/describer.h"

/* A header, followed by the arrays of kr_sites for each element. */
typedef struct {
  alignas(64) int64_t size; /* in doubles */
  bool has_vectors;
  int64_t counts[KR_MOST_TYPES], starts[KR_MOST_TYPES];
} kr_cloud;

/* One element's atoms. */
typedef struct {
  int64_t count, width;
  double *points, *norms; /* the second are squared */
  double *scalars;        /* a source's weight, or a query's value */
  double *vectors;        /* a source's direction, or a query's gradient; or NULL */
  double *extras; /* a source's direction times its point, or a query's least squared distance */
} kr_sites;

kr_sites kr_cloud_sites(const kr_basis *basis, const kr_cloud *cloud, int type);

/* Fills in the size and the starts, from the rest of a header. */
void kr_cloud_lay_out(const kr_basis *basis, kr_cloud *header);

/* The next place of each element, while going through a structure's atoms. */
typedef struct {
  int64_t places[KR_MOST_TYPES];
} kr_cursor;

/* Some of a rank's structures, already described, with their points in a cloud. Starts as `{}`. */
typedef struct {
  kr_cloud *cloud;
  int64_t count, most_atoms;
  int64_t *records;
  kr_cursor *cursors; /* at the start of each */
  kr_pool pool;
} kr_gathering;

/* Takes the records that are `chosen`, or all if that is NULL. Local. */
bool kr_gather_sites(kr_context *context, const kr_basis *basis, const kr_ragged *records,
                     const bool *chosen, bool has_vectors, kr_gathering *self);

/* Makes the gathered atoms sources. Record i's coefficients begin at starts[i] - starts[0]; without
 * `starts` each record has one. Local. */
bool kr_fold_sites(kr_context *context, const kr_basis *basis, const kr_ragged *records,
                   const int64_t *starts, const double *coefficients, kr_gathering *self);

/* Zeroes a cloud's responses, for use as queries. */
void kr_cloud_clear(const kr_basis *basis, kr_cloud *queries);

/* Adds the response of the sources, on one thread. Squared distances up to `floor` do not count as
 * the least, which keeps an atom from matching itself; -1 lets all count. `scratch` has
 * kr_coupling_size doubles. */
void kr_cloud_respond(const kr_basis *basis, kr_kernel kernel, const kr_cloud *sources,
                      double floor, kr_cloud *queries, double *scratch);

/* Collective. The sources of rank `root`, replacing and freeing `*copy`; release it with kr_free.
 */
bool kr_cloud_share(kr_context *context, const kr_cloud *own, int root, kr_cloud **copy);

/* Collective. Each rank's queries get the response of every rank's sources. */
bool kr_cloud_sweep(kr_context *context, const kr_basis *basis, kr_kernel kernel,
                    const kr_cloud *sources, double floor, kr_cloud *queries);

/* Sets `dofs`, for a structure, to the gradient that its queries have collected. */
void kr_unfold_sites(const kr_cloud *queries, kr_cursor cursor, kr_describer *describer,
                     double *dofs);

/* The structure's value. `shares`, unless NULL, get each atom's part; `*farthest` is the largest of
 * the atoms' least distances. */
double kr_sum_sites(const kr_basis *basis, const kr_cloud *queries, kr_cursor cursor,
                    const kr_structure *structure, double *shares, double *farthest);
