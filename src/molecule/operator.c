#include "molecule/operator.h"

#include "data/composition.h"
#include "data/rigid.h"
#include "molecule/jacobian.h"
#include "molecule/response.h"

#include <string.h>

enum { FOLDED_AT_ONCE = 128 };

/* Filling needs a source for each row. Products fold each sample into one, so their blocks are
 * small. */
typedef struct {
  kr_operator base;
  bool has_sources;
  int64_t atoms;
  const double *scale;
  kr_source_space space;
  const kr_response_loops *loops;
} variant;

typedef struct {
  variant filling, multiplying;
} forces_operator;

/* A block is this, its pieces at steps of piece_size, and perhaps the sources of its rows. */
typedef struct {
  alignas(64) int64_t pieces;
  int64_t rows;
} block_header;

/* Followed by the point, the Jacobian's factors, the positions and the reflections. */
typedef struct {
  alignas(64) int64_t start; /* in the block */
  int64_t count;
  int64_t has_energy;     /* as its first row */
  int64_t first_internal; /* the coordinate of its first force row */
  int64_t rigid;
} piece_header;

typedef struct {
  piece_header header;
  const double *point, *reflections;
  kr_jacobian jacobian;
} piece_view;

static int64_t piece_size(const variant *self) {
  return kr_round_up(8 + 2 * self->space.maps.width + 3 * self->atoms * (1 + KR_RIGID_MOTIONS), 8);
}

static const double *piece_at(const variant *self, const block_header *block, int64_t index) {
  return (const double *)(block + 1) + index * piece_size(self);
}

static piece_view view_of(const variant *self, const double *piece) {
  const double *point = piece + 8, *factors = point + self->space.maps.width;
  const double *positions = factors + self->space.maps.width;
  return (piece_view){*(const piece_header *)piece,
                      point,
                      positions + 3 * self->atoms,
                      {self->atoms, positions, factors}};
}

static int64_t row_count(const kr_operator *op, const double *record) {
  (void)op;
  return (int64_t)(record[KR_ENERGY_ROWS] + record[KR_FORCE_ROWS]);
}

static int64_t packed_size(const kr_operator *op, const kr_piece *pieces, int64_t count) {
  const variant *self = (const variant *)op;
  int64_t rows = 0;
  for (int64_t i = 0; self->has_sources && i < count; i++)
    rows += pieces[i].row_count;
  return 8 + count * piece_size(self) +
         kr_divide_up(rows, KR_SOURCES) * kr_source_panel_size(&self->space);
}

static piece_header describe(const variant *self, kr_piece piece, int64_t start) {
  int64_t energy_rows = (int64_t)piece.record[KR_ENERGY_ROWS];
  int64_t rigid = 3 * self->atoms - (int64_t)piece.record[KR_FORCE_ROWS];
  bool has_energy = piece.first_row < energy_rows; /* KR_VALUE_ROW too */
  return (piece_header){start, piece.row_count, has_energy,
                        rigid + (has_energy ? 0 : piece.first_row - energy_rows), rigid};
}

static piece_view prepare(const variant *self, kr_piece piece, int64_t start, double *point,
                          double *factors, double *positions, double *reflections) {
  piece_header header = describe(self, piece, start);
  memcpy(positions, piece.record + KR_POSITIONS_AT, (size_t)(3 * self->atoms) * sizeof *positions);
  if (header.count > header.has_energy)
    kr_rigid_reflections(self->atoms, positions, nullptr, reflections);
  return (piece_view){header, point, reflections,
                      kr_linearize(self->atoms, positions, self->scale, point, factors)};
}

/* The direction of `count` force rows of a piece, from its row `first`, with these coefficients. */
static void fold_direction(const piece_view *piece, int64_t first, int64_t count,
                           const double *coefficients, double *direction, int64_t stride) {
  double displacement[3 * KR_MOST_ATOMS];
  int64_t atoms = piece->jacobian.atoms;
  memset(displacement, 0, (size_t)(3 * atoms) * sizeof *displacement);
  if (count > 0) {
    memcpy(displacement + piece->header.first_internal + first - piece->header.has_energy,
           coefficients, (size_t)count * sizeof *displacement);
    kr_to_cartesian(atoms, (int)piece->header.rigid, piece->reflections, displacement);
  }
  kr_push(piece->jacobian, displacement, direction, stride);
}

/* One source for `count` rows of a piece. */
static void fold(const variant *self, const piece_view *piece, int64_t first, int64_t count,
                 const double *coefficients, double *source) {
  int64_t width = self->space.maps.width, energy = first < piece->header.has_energy;
  source[0] = energy ? coefficients[0] : 0;
  for (int64_t k = 0; k < width; k++)
    source[KR_SOURCES * (1 + k)] = piece->point[k];
  fold_direction(piece, first + energy, count - energy, coefficients + energy,
                 source + KR_SOURCES * (1 + width), KR_SOURCES);
}

static void pack(const kr_operator *op, const kr_piece *pieces, int64_t count, double *memory,
                 double *scratch) {
  (void)scratch;
  const variant *self = (const variant *)op;
  int64_t width = self->space.maps.width;
  block_header *block = memset(memory, 0, (size_t)packed_size(op, pieces, count) * sizeof *memory);
  double *sources = (double *)piece_at(self, block, count);
  for (; block->pieces < count; block->rows += pieces[block->pieces++].row_count) {
    double *at = (double *)piece_at(self, block, block->pieces), *positions = at + 8 + 2 * width;
    piece_view piece = prepare(self, pieces[block->pieces], block->rows, at + 8, at + 8 + width,
                               positions, positions + 3 * self->atoms);
    *(piece_header *)at = piece.header;
    for (int64_t row = 0; self->has_sources && row < piece.header.count; row++)
      fold(self, &piece, row, 1, &(double){1},
           sources + kr_source_at(&self->space, block->rows + row));
  }
}

/* The response at each piece of one block to each panel of the other, along the piece's own rows.
 */
static void fill_by_pieces(const variant *self, const block_header *queries,
                           const block_header *others, double *tile, int64_t query_step,
                           int64_t other_step, kr_response *response) {
  const double *sources = piece_at(self, others, others->pieces);
  double *derivatives = (double *)response + kr_response_size(&self->space);
  for (int64_t other = 0; other < others->rows; other += KR_SOURCES)
    for (int64_t i = 0; i < queries->pieces; i++) {
      piece_view piece = view_of(self, piece_at(self, queries, i));
      piece_header header = piece.header;
      self->loops->respond(&self->space, piece.point, sources + kr_source_at(&self->space, other),
                           1, response);
      if (header.count > header.has_energy)
        self->loops->project(piece.jacobian, header.rigid, piece.reflections, response,
                             derivatives);
      for (int64_t row = 0; row < header.count; row++) {
        const double *entries =
            row < header.has_energy
                ? response->value
                : derivatives + KR_SOURCES * (header.first_internal + row - header.has_energy);
        for (int64_t j = 0; j < kr_min(KR_SOURCES, others->rows - other); j++)
          tile[(header.start + row) * query_step + (other + j) * other_step] = entries[j];
      }
    }
}

static void fill(const kr_operator *op, const void *row_block, const void *column_block,
                 double *tile, int64_t stride, double *scratch) {
  const block_header *rows = row_block, *columns = column_block;
  /* A response serves all the rows of a piece, so the side with the larger pieces asks. */
  if (rows->pieces * columns->rows < columns->pieces * rows->rows)
    fill_by_pieces((const variant *)op, rows, columns, tile, 1, stride, (kr_response *)scratch);
  else
    fill_by_pieces((const variant *)op, columns, rows, tile, stride, 1, (kr_response *)scratch);
}

static void add_response(const variant *self, const piece_view *piece, const kr_response *response,
                         double *derivatives, double *rows) {
  double gradient[3 * KR_MOST_ATOMS];
  piece_header header = piece->header;
  double value = kr_response_total(response, self->space.maps.width, derivatives);
  if (header.has_energy)
    rows[0] += value;
  if (header.count == header.has_energy)
    return;
  kr_pull(piece->jacobian, derivatives, gradient);
  kr_to_internal(self->atoms, (int)header.rigid, piece->reflections, gradient);
  for (int64_t row = header.has_energy; row < header.count; row++)
    rows[row] += gradient[header.first_internal + row - header.has_energy];
}

static void flow_between(const variant *self, const block_header *to, const block_header *from,
                         kr_flow flow, double *scratch) {
  kr_response *response = (kr_response *)scratch;
  double *derivatives = scratch + kr_response_size(&self->space);
  double *sources = derivatives + kr_round_up(self->space.maps.width, 8);
  for (int64_t done = 0; done < from->pieces; done += FOLDED_AT_ONCE) {
    int64_t count = kr_min(FOLDED_AT_ONCE, from->pieces - done),
            panels = kr_divide_up(count, KR_SOURCES);
    int64_t size = kr_source_panel_size(&self->space);
    memset(sources + (panels - 1) * size, 0, (size_t)size * sizeof *sources);
    for (int64_t i = 0; i < count; i++) {
      piece_view piece = view_of(self, piece_at(self, from, done + i));
      fold(self, &piece, 0, piece.header.count, flow.from + piece.header.start,
           sources + kr_source_at(&self->space, i));
    }
    for (int64_t i = 0; i < to->pieces; i++) {
      piece_view piece = view_of(self, piece_at(self, to, i));
      self->loops->respond(&self->space, piece.point, sources, panels, response);
      add_response(self, &piece, response, derivatives, flow.to + piece.header.start);
    }
  }
}

static void multiply(const kr_operator *op, const void *rows, const void *columns, kr_flow forth,
                     kr_flow back, double *scratch) {
  flow_between((const variant *)op, rows, columns, forth, scratch);
  if (back.from)
    flow_between((const variant *)op, columns, rows, back, scratch);
}

/* From the cycles that the loops take, at 29 flops each. */
static kr_operator_cost cost_of(const variant *self) {
  double width = (double)self->space.maps.width;
  int64_t rows = 1 + kr_max(1, 3 * self->atoms - KR_RIGID_MOTIONS);
  double response = 29 * (double)self->space.maps.count * (0.45 * width + 4);
  double geometry = (double)piece_size(self) / (double)rows;
  return (kr_operator_cost){
      .fill = (response + 200 + 36 * width + 130 * (double)self->atoms) / (double)rows + 40,
      .multiply = 2 * (response + 60) / (double)(rows * rows),
      .row_size = geometry / 2 + (self->has_sources ? width : 0),
      .rows_per_sample = rows};
}

kr_operator *kr_forces_operator(kr_context *context, kr_kernel kernel, int64_t atoms,
                                const double *scale, kr_feature_maps maps) {
  forces_operator *self = kr_allocate(context, 1, sizeof *self);
  if (!self)
    return nullptr;
  variant common = {.base = {.row_count = row_count,
                             .packed_size = packed_size,
                             .pack = pack,
                             .tiles = kr_tiles_for(kr_simd_level()),
                             .kernel = kernel},
                    .loops = kr_response_loops_for(kr_simd_level()),
                    .atoms = atoms,
                    .scale = scale,
                    .space = {kernel, maps, true}};
  common.base.scratch_size = kr_response_size(&common.space);
  self->filling = self->multiplying = common;
  self->filling.has_sources = true;
  self->filling.base.fill = fill;
  self->filling.base.scratch_size += 3 * atoms * KR_SOURCES;
  self->filling.base.cost = cost_of(&self->filling);
  self->filling.base.for_products = &self->multiplying.base;
  self->multiplying.base.multiply = multiply;
  self->multiplying.base.cost = cost_of(&self->multiplying);
  self->multiplying.base.scratch_size +=
      kr_round_up(maps.width, 8) +
      FOLDED_AT_ONCE / KR_SOURCES * kr_source_panel_size(&common.space);
  return &self->filling.base;
}

double kr_forces_fold(const kr_operator *op, const double *record, const double *coefficients,
                      double *point, double *direction, double *scratch) {
  const variant *self = (const variant *)op;
  kr_piece whole = {.record = record, .row_count = row_count(op, record)};
  piece_view piece = prepare(self, whole, 0, point, scratch + KR_FOLDING_SCRATCH * self->atoms,
                             scratch, scratch + 3 * self->atoms);
  int64_t energy = piece.header.has_energy;
  fold_direction(&piece, energy, whole.row_count - energy, coefficients + energy, direction, 1);
  return energy ? coefficients[0] : 0;
}
