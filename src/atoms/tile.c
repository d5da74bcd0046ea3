/* Each row of one block excites a group of the other's atoms. The gradients there wait in slots
 * until several can be contracted with that block's rows at once. */
#include "atoms/tile.h"

#include <string.h>

/* Atoms in a group, unless one segment has more: what keeps the arrays in the second cache. */
enum { QUERIES_WITH_GRADIENTS = 48, QUERIES = 96, SOURCES = 64 };

/* Segments that follow each other. */
typedef struct {
  const double *block;
  const kr_segment *first, *end;
  int64_t atoms;
} group;

typedef struct {
  const kr_coupling_loops *loops;
  kr_coupling *coupling;
  int64_t width;
  group queries;
  bool queries_have_gradients;
  double *tile;
  int64_t query_step, source_step;
  double *gradients;
  int64_t slot_step, used, slot_rows[KR_SLOTS];
} filling;

int64_t kr_atomic_tile_scratch(const kr_basis *basis) {
  return kr_coupling_size(basis->widest) + KR_SLOTS * (KR_GROUP * basis->widest + 8);
}

static group group_from(const kr_atomic_block *block, int type, const kr_segment *first,
                        int64_t most) {
  const kr_element_part *part = &block->parts[type];
  const kr_segment *all = (const kr_segment *)((const double *)block + part->segments_at);
  group self = {(const double *)block, first ? first : all, first ? first : all, 0};
  while (self.end < all + part->segments && (!self.atoms || self.atoms + self.end->count <= most))
    self.atoms += self.end++->count;
  return self;
}

static void empty_slots(filling *self) {
  group queries = self->queries;
  double entries[KR_BUNDLE * KR_SLOTS];
  for (const kr_segment *segment = queries.first; self->used && segment < queries.end; segment++) {
    const double *start = queries.block + segment->bundles_at,
                 *gradients =
                     self->gradients + (segment->first - queries.first->first) * self->width;
    for (int64_t b = 0; b < segment->bundles; b++) {
      kr_packed_bundle packed = kr_bundle_at(start, self->width);
      start = packed.end;
      self->loops->contract(&packed.bundle, self->width, gradients, self->slot_step, entries);
      for (int64_t slot = 0; slot < self->used; slot++) {
        double *line =
            self->tile + self->slot_rows[slot] * self->source_step + packed.row * self->query_step;
        for (int64_t row = 0; row < packed.bundle.rows; row++)
          line[row * self->query_step] += entries[row * KR_SLOTS + slot];
      }
    }
  }
  self->used = 0;
}

static void add_row(filling *self, int64_t row, const kr_excitation *excitation) {
  alignas(64) double values[KR_GROUP];
  const double *value = memset(values, 0, (size_t)self->coupling->span * sizeof *values);
  double *line = self->tile + row * self->source_step;
  self->loops->excite(self->coupling, excitation, values,
                      self->queries_have_gradients ? self->gradients + self->used * self->slot_step
                                                   : nullptr,
                      false);
  for (const kr_segment *segment = self->queries.first; segment < self->queries.end; segment++) {
    double sum = 0;
    for (int64_t i = 0; i < segment->count; i++)
      sum += *value++;
    if (segment->value_row >= 0)
      line[segment->value_row * self->query_step] += segment->weight * sum;
  }
  self->slot_rows[self->used] = row;
  if (self->queries_have_gradients && ++self->used == KR_SLOTS)
    empty_slots(self);
}

static void add_sources(filling *self, group sources) {
  for (const kr_segment *segment = sources.first; segment < sources.end; segment++) {
    int64_t first = segment->first - sources.first->first;
    const double *start = sources.block + segment->bundles_at;
    if (segment->value_row >= 0)
      add_row(self, segment->value_row,
              &(kr_excitation){.first = first, .count = segment->count, .weight = segment->weight});
    for (int64_t b = 0; b < segment->bundles; b++) {
      kr_packed_bundle packed = kr_bundle_at(start, self->width);
      int64_t count = packed.bundle.count;
      start = packed.end;
      for (int64_t row = 0; row < packed.bundle.rows; row++)
        add_row(self, packed.row + row,
                &(kr_excitation){.first = first,
                                 .count = count,
                                 .places = packed.bundle.places,
                                 .directions = packed.bundle.directions + row * count * self->width,
                                 .offsets = packed.offsets + row * count});
    }
  }
}

static void add_element(filling *self, kr_kernel kernel, const kr_atomic_block *asking,
                        const kr_atomic_block *others, int type) {
  int64_t most = asking->has_gradients ? QUERIES_WITH_GRADIENTS : QUERIES, width = self->width;
  const double *points = (const double *)others + others->parts[type].points_at,
               *norms = (const double *)others + others->parts[type].norms_at;
  for (group queries = group_from(asking, type, nullptr, most);
       queries.atoms && others->parts[type].atoms;
       queries = group_from(asking, type, queries.end, most)) {
    self->queries = queries;
    self->slot_step =
        (queries.atoms * width) | 8; /* so that the slots fall in different cache sets */
    kr_set_queries(self->coupling, kernel, width,
                   queries.block + asking->parts[type].points_at + queries.first->first * width,
                   queries.atoms);
    for (group sources = group_from(others, type, nullptr, SOURCES); sources.atoms;
         sources = group_from(others, type, sources.end, SOURCES)) {
      self->loops->couple(self->coupling, points + sources.first->first * width,
                          norms + sources.first->first, sources.atoms,
                          asking->has_gradients || others->has_gradients);
      add_sources(self, sources);
    }
    empty_slots(self);
  }
}

void kr_atomic_tile(const kr_basis *basis, kr_kernel kernel, const kr_atomic_block *rows,
                    const kr_atomic_block *columns, double *tile, int64_t stride, double *scratch) {
  /* A gradient serves all the rows of a piece, so the side with the larger pieces asks. */
  bool rows_ask = rows->pieces * columns->rows <= columns->pieces * rows->rows;
  const kr_atomic_block *asking = rows_ask ? rows : columns;
  filling self = {.loops = basis->loops,
                  .coupling = (kr_coupling *)scratch,
                  .queries_have_gradients = asking->has_gradients,
                  .tile = tile,
                  .query_step = rows_ask ? 1 : stride,
                  .source_step = rows_ask ? stride : 1,
                  .gradients = scratch + kr_coupling_size(basis->widest)};
  for (int64_t j = 0; j < columns->rows; j++)
    memset(tile + j * stride, 0, (size_t)rows->rows * sizeof *tile);
  for (int type = 0; type < basis->settings.types; type++) {
    self.width = basis->widths[type];
    add_element(&self, kernel, asking, rows_ask ? columns : rows, type);
  }
}
