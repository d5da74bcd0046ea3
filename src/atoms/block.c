#include "atoms/block.h"

#include "atoms/describer.h"
#include "data/rigid.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

enum {
  HEADER = sizeof(kr_atomic_block) / sizeof(double),
  BUNDLE_HEADER = sizeof(kr_bundle_header) / sizeof(double)
};

typedef struct {
  kr_structure structure;
  const double *sights; /* NULL where force rows depend on all the atoms */
  int64_t value_row;    /* in the block, or -1 */
  int64_t first, end;   /* among the structure's force and strain rows */
  int64_t shift;        /* from those to the block's */
} piece_view;

/* Packs a block or, without memory, only counts what it would hold. */
typedef struct {
  const kr_basis *basis;
  double *memory, *scratch;
  kr_atomic_block *block;
  int64_t bundle_sizes[KR_MOST_TYPES];
  piece_view piece;
  kr_describer describer;
  int type;
  int64_t count, atoms[KR_GROUP]; /* of the segment that is being made */
  const double *points[KR_GROUP];
} packer;

static piece_view view_of(const kr_basis *basis, kr_piece piece, int64_t start) {
  kr_structure structure = kr_structure_view(piece.record);
  int64_t has_value = piece.first_row < structure.value_rows; /* KR_VALUE_ROW too */
  int64_t first = has_value ? 0 : piece.first_row - structure.value_rows;
  const double *sights = kr_has_cartesian_rows(&structure)
                             ? structure.points + kr_points_length(basis, &structure)
                             : nullptr;
  return (piece_view){structure,
                      sights,
                      has_value ? start : -1,
                      first,
                      first + piece.row_count - has_value,
                      start + has_value - first};
}

static bool depends_on(const piece_view *piece, int64_t row, int64_t atom) {
  return !piece->sights || row >= piece->structure.force_rows ||
         kr_sees(piece->sights, piece->structure.sample.atom_count, atom, row / 3);
}

/* The row after the bundle that starts at `row`. */
static int64_t bundle_end(const piece_view *piece, int64_t row) {
  int64_t forces = piece->structure.force_rows;
  return kr_min(piece->end,
                row < forces ? kr_min(forces, row - row % KR_BUNDLE + KR_BUNDLE) : row + KR_BUNDLE);
}

static bool is_needed(const piece_view *piece, int64_t atom) {
  bool needed = piece->value_row >= 0;
  for (int64_t row = piece->first; !needed && row < piece->end; row = bundle_end(piece, row))
    needed = depends_on(piece, row, atom);
  return needed;
}

/* The derivative of the visited atom's point by each force and strain row. Returns the first. */
static const double *differentiate(const kr_describer *self, const double *normal,
                                   double *jacobian) {
  const kr_tiles *tiles = self->basis->tiles;
  int64_t atoms = self->structure.sample.atom_count, length = 3 * atoms, width = self->width;
  int64_t rigid = length - self->structure.force_rows;
  double *own = jacobian + 3 * self->atom * width, *strains = jacobian + length * width;
  memset(jacobian, 0, (size_t)(kr_dof_count(atoms) * width) * sizeof *jacobian);
  for (int64_t i = 0; i < self->count; i++) {
    double *other = jacobian + 3L * self->neighbors[i].atom * width, factors[3][KR_STRAINS];
    const double *by_offset = self->jacobian + 3 * i * width;
    for (int64_t k = 0; other != own && k < 3 * width; k++) {
      other[k] += by_offset[k];
      own[k] -= by_offset[k];
    }
    if (!self->structure.strain_rows)
      continue;
    for (int64_t axis = 0; axis < 3; axis++) {
      double tensor[9] = {};
      for (int j = 0; j < 3; j++)
        tensor[3 * axis + j] = self->neighbors[i].offset[j] / sqrt((double)atoms);
      kr_tensor_to_strains(tensor, factors[axis]);
    }
    tiles->mix(&(kr_mixture){KR_STRAINS, width, 3, (double *)factors, 1, KR_STRAINS, by_offset,
                             width, strains, width, true});
  }
  double *along = strains + KR_STRAINS * width;
  for (int64_t i = 0; self->structure.force_rows && i < rigid; i++, normal += length) {
    tiles->mix(&(kr_mixture){1, width, length, normal, 0, 1, jacobian, width, along, 0, false});
    for (int64_t k = 0; k < width; k++)
      along[k] *= -2;
    tiles->mix(&(kr_mixture){length, width, 1, normal, 1, 0, along, 0, jacobian, width, true});
  }
  return jacobian + rigid * width;
}

/* Lists the bundles of the segment, with the atoms of each. */
static void lay_out_bundles(packer *self, kr_segment *segment) {
  const piece_view *piece = &self->piece;
  int64_t width = self->basis->widths[self->type];
  for (int64_t row = piece->first, end; row < piece->end; row = end) {
    int32_t places[KR_GROUP];
    end = bundle_end(piece, row);
    kr_bundle_header header = {row + piece->shift, end - row, 0};
    for (int32_t i = 0; i < self->count; i++)
      if (depends_on(piece, row, self->atoms[i]))
        places[header.count++] = i;
    if (!header.count)
      continue;
    if (self->memory) {
      double *start =
          self->memory + self->block->parts[self->type].bundles_at + self->bundle_sizes[self->type];
      *(kr_bundle_header *)start = header;
      memcpy(start + BUNDLE_HEADER, places, (size_t)header.count * sizeof *places);
    }
    self->bundle_sizes[self->type] += kr_bundle_size(&header, width);
    segment->bundles++;
  }
}

static void fill_bundles(packer *self, const kr_segment *segment) {
  const piece_view *piece = &self->piece;
  int64_t width = self->basis->widths[self->type];
  double *normals = self->scratch, *jacobian = normals + KR_REFLECTIONS_SIZE;
  for (int32_t i = 0; i < self->count; i++) {
    kr_describer_visit(&self->describer, self->atoms[i]);
    kr_describe(&self->describer, nullptr, true);
    const double *rows = differentiate(&self->describer, normals, jacobian),
                 *start = self->memory + segment->bundles_at;
    for (int64_t b = 0; b < segment->bundles; b++) {
      kr_packed_bundle packed = kr_bundle_at(start, width);
      kr_bundle bundle = packed.bundle;
      start = packed.end;
      int64_t entry = bundle.count == self->count ? i : 0;
      while (entry < bundle.count && bundle.places[entry] < i)
        entry++;
      if (entry == bundle.count || bundle.places[entry] != i)
        continue;
      for (int64_t row = 0; row < bundle.rows; row++, entry += bundle.count) {
        const double *direction = rows + (packed.row + row - piece->shift) * width;
        memcpy((double *)bundle.directions + entry * width, direction,
               (size_t)width * sizeof *direction);
        ((double *)packed.offsets)[entry] = kr_dot(width, direction, self->points[i]);
      }
    }
  }
}

static void add_segment(packer *self) {
  kr_element_part *part = &self->block->parts[self->type];
  int64_t width = self->basis->widths[self->type];
  kr_segment segment = {part->atoms,
                        self->count,
                        self->piece.value_row,
                        kr_atom_weight(self->basis, &self->piece.structure),
                        0,
                        part->bundles_at + self->bundle_sizes[self->type]};
  lay_out_bundles(self, &segment);
  for (int64_t i = 0; self->memory && i < self->count; i++) {
    memcpy(self->memory + part->points_at + (part->atoms + i) * width, self->points[i],
           (size_t)width * sizeof(double));
    self->memory[part->norms_at + part->atoms + i] =
        kr_norm(KR_SQUARED_EUCLIDEAN, self->points[i], width);
  }
  if (self->memory)
    ((kr_segment *)(self->memory + part->segments_at))[part->segments] = segment;
  if (self->memory && segment.bundles)
    fill_bundles(self, &segment);
  part->atoms += self->count;
  part->segments++;
  self->count = 0;
}

static void add_piece(packer *self) {
  const kr_structure *structure = &self->piece.structure;
  int64_t atoms = structure->sample.atom_count;
  bool has_gradients = self->piece.first < self->piece.end;
  self->block->has_gradients |= has_gradients;
  if (self->memory && has_gradients) {
    self->describer =
        kr_describer_start(self->basis, *structure,
                           self->scratch + kr_atomic_pack_scratch(self->basis, atoms) -
                               kr_describer_size(self->basis, atoms));
    if (structure->force_rows && !kr_has_cartesian_rows(structure))
      kr_rigid_reflections(atoms, structure->sample.positions, nullptr, self->scratch);
  }
  for (self->type = 0; self->type < self->basis->settings.types; self->type++) {
    const double *point = structure->points;
    for (int64_t atom = 0; atom < atoms;
         point += self->basis->widths[(int)structure->types[atom++]]) {
      if (structure->types[atom] != self->type || !is_needed(&self->piece, atom))
        continue;
      self->points[self->count] = point;
      self->atoms[self->count++] = atom;
      if (self->count == KR_GROUP)
        add_segment(self);
    }
    if (self->count)
      add_segment(self);
  }
}

static void add_pieces(packer *self, const kr_piece *pieces, int64_t count) {
  for (kr_atomic_block *block = self->block; block->pieces < count;
       block->rows += pieces[block->pieces++].row_count) {
    self->piece = view_of(self->basis, pieces[block->pieces], block->rows);
    add_piece(self);
  }
}

/* Fills the places of an empty block, and returns its size. */
static int64_t plan(const kr_basis *basis, const kr_piece *pieces, int64_t count,
                    kr_atomic_block *block) {
  kr_atomic_block counted = {};
  packer self = {.basis = basis, .block = &counted};
  add_pieces(&self, pieces, count);
  int64_t size = HEADER;
  *block = (kr_atomic_block){};
  for (int type = 0; type < basis->settings.types; type++) {
    kr_element_part *part = &block->parts[type];
    int64_t atoms = counted.parts[type].atoms;
    part->points_at = size;
    part->norms_at = part->points_at + atoms * basis->widths[type];
    part->segments_at = part->norms_at + atoms;
    part->bundles_at =
        kr_round_up(part->segments_at + counted.parts[type].segments *
                                            (int64_t)(sizeof(kr_segment) / sizeof(double)),
                    8);
    size = part->bundles_at + self.bundle_sizes[type];
  }
  return size;
}

int64_t kr_atomic_block_size(const kr_basis *basis, const kr_piece *pieces, int64_t count) {
  return plan(basis, pieces, count, &(kr_atomic_block){});
}

int64_t kr_atomic_pack_scratch(const kr_basis *basis, int64_t atoms) {
  return KR_REFLECTIONS_SIZE + (kr_dof_count(atoms) + 1) * basis->widest +
         kr_describer_size(basis, atoms);
}

void kr_atomic_pack(const kr_basis *basis, const kr_piece *pieces, int64_t count, double *memory,
                    double *scratch) {
  packer self = {
      .basis = basis, .memory = memory, .scratch = scratch, .block = (kr_atomic_block *)memory};
  plan(basis, pieces, count, self.block);
  add_pieces(&self, pieces, count);
}
