#include "atoms/neighbor_list.h"

#include "base/memory.h"
#include "base/random.h"
#include "data/cell.h"

#include <math.h>
#include <string.h>

enum { BIN_BITS = 20, MOST_BINS = 1 << BIN_BITS, MOST_IMAGES = 100000, MOST_REDUCTIONS = 200 };

typedef double lattice[3][3];

static void add_multiple(double factor, const double *step, double *vector) {
  for (int i = 0; i < 3; i++)
    vector[i] += factor * step[i];
}

/* The same lattice with shorter vectors, so that a skewed cell needs few images. */
static void reduce(int periodic, lattice cell) {
  bool changed = true;
  for (int pass = 0; changed && pass < MOST_REDUCTIONS; pass++) {
    changed = false;
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < 3; j++) {
        double steps = kr_dot3(cell[i], cell[j]) / kr_dot3(cell[j], cell[j]);
        if (i != j && periodic >> i & periodic >> j & 1 && fabs(steps) > 0.51) {
          add_multiple(-round(steps), cell[j], cell[i]);
          changed = true;
        }
      }
  }
}

/* Puts unit vectors at right angles to the rest along the directions that are not periodic. */
static void complete(int periodic, lattice cell) {
  for (int open = 0, known = periodic; open < 3; known |= 1 << open++) {
    int u = (open + 1) % 3, v = (open + 2) % 3;
    if (known >> open & 1)
      continue;
    if (known >> u & known >> v & 1) {
      kr_cross(cell[u], cell[v], cell[open]);
    } else {
      const double *given = known ? cell[known >> u & 1 ? u : v] : (double[]){0, 0, 1};
      kr_cross(given, fabs(given[0]) < fabs(given[1]) ? (double[]){1, 0, 0} : (double[]){0, 1, 0},
               cell[open]);
    }
    double length = sqrt(kr_dot3(cell[open], cell[open]));
    for (int i = 0; i < 3; i++)
      cell[open][i] /= length;
  }
}

/* Adds one axis to each atom's bin. `dual` gives the coordinate along that vector of the cell. */
static bool bin_along(kr_finder *self, int axis, const double *dual, const double *positions) {
  bool periodic = self->periodic >> axis & 1;
  double height = 1 / sqrt(kr_dot3(dual, dual)), lowest = INFINITY;
  double bins = periodic ? fmin(fmax(floor(height / self->cutoff), 1), MOST_BINS) : MOST_BINS;
  self->bins[axis] = periodic ? (int64_t)bins : 1;
  self->reach[axis] = periodic ? (int64_t)fmin(ceil(self->cutoff * bins / height), MOST_IMAGES) : 1;
  for (int64_t atom = 0; atom < self->atoms; atom++)
    lowest = fmin(lowest, kr_dot3(dual, positions + 3 * atom));
  for (int64_t atom = 0; atom < self->atoms; atom++) {
    double along = kr_dot3(dual, positions + 3 * atom);
    if (!isfinite(along))
      return false;
    if (periodic)
      add_multiple(-floor(along), self->cell + 3L * axis, self->wrapped + 3 * atom);
    int64_t bin = (int64_t)fmin(
        periodic ? (along - floor(along)) * bins : (along - lowest) / self->cutoff, bins - 1);
    self->bins[axis] = kr_max(self->bins[axis], bin + 1);
    self->bin_of[atom] |= bin << axis * BIN_BITS;
  }
  return true;
}

static int64_t chain_of(const kr_finder *self, int64_t bin) {
  return (int64_t)((kr_hash(0, (uint64_t)bin) >> 32) * (uint64_t)self->atoms >> 32);
}

const char *kr_finder_start(const kr_sample *structure, double cutoff, double *work,
                            kr_finder *self) {
  static const char flat[] = "the cell is flat, or far too small; correct its Lattice, or give pbc";
  int64_t atoms = structure->atom_count, *links = (int64_t *)(work + 3 * atoms), images = 1;
  *self = (kr_finder){.atoms = atoms,
                      .periodic = structure->periodic,
                      .cutoff = cutoff,
                      .wrapped = work,
                      .bin_of = links,
                      .first = links + atoms,
                      .next = links + 2 * atoms};
  double (*cell)[3] = (double (*)[3])self->cell;
  if (self->periodic && structure->cell)
    memcpy(self->cell, structure->cell, sizeof self->cell);
  reduce(self->periodic, cell);
  complete(self->periodic, cell);
  double volume = kr_cell_volume(self->cell);
  if (!(volume > 1e-6 && volume < 1e100))
    return flat;
  memcpy(work, structure->positions, (size_t)(3 * atoms) * sizeof *work);
  memset(self->bin_of, 0, (size_t)atoms * sizeof *links);
  for (int axis = 0; axis < 3; axis++) {
    double normal[3], dual[3] = {};
    kr_cross(cell[(axis + 1) % 3], cell[(axis + 2) % 3], normal);
    add_multiple(1 / kr_dot3(normal, cell[axis]), normal, dual);
    if (!bin_along(self, axis, dual, structure->positions))
      return "a position is not finite; correct or remove this structure";
    images *= 2 * self->reach[axis] + 1;
  }
  for (int64_t chain = 0; chain < atoms; chain++)
    self->first[chain] = -1;
  for (int64_t atom = atoms - 1; atom >= 0; atom--) {
    int64_t *first = self->first + chain_of(self, self->bin_of[atom]);
    self->next[atom] = *first;
    *first = atom;
  }
  return images > MOST_IMAGES ? flat : nullptr;
}

typedef struct {
  int64_t atom, count;
  kr_neighbor *found;
} search;

/* `shift` takes an atom of the bin to its offset from the central atom. */
static void search_bin(const kr_finder *self, int64_t bin, const double *shift, bool is_image,
                       search *state) {
  for (int64_t other = self->first[chain_of(self, bin)]; other >= 0; other = self->next[other]) {
    const double *at = self->wrapped + 3 * other;
    double offset[] = {at[0] + shift[0], at[1] + shift[1], at[2] + shift[2]};
    double square = kr_dot3(offset, offset);
    if (square < self->cutoff * self->cutoff && self->bin_of[other] == bin &&
        (is_image || other != state->atom) && state->count++ < KR_MOST_NEIGHBORS)
      state->found[state->count - 1] =
          (kr_neighbor){{offset[0], offset[1], offset[2]}, sqrt(square), (int32_t)other, 0};
  }
}

static void search_from(const kr_finder *self, int axis, int64_t bin, const double *shift,
                        bool is_image, search *state) {
  if (axis == 3) {
    search_bin(self, bin, shift, is_image, state);
    return;
  }
  int64_t own = self->bin_of[state->atom] >> axis * BIN_BITS & (MOST_BINS - 1),
          bins = self->bins[axis];
  for (int64_t at = own - self->reach[axis]; at <= own + self->reach[axis]; at++) {
    int64_t image = at < 0 ? -kr_divide_up(-at, bins) : at < bins ? 0 : at / bins;
    if ((image && !(self->periodic >> axis & 1)) || state->count > KR_MOST_NEIGHBORS)
      continue;
    double moved[] = {shift[0], shift[1], shift[2]};
    add_multiple((double)image, self->cell + 3L * axis, moved);
    search_from(self, axis + 1, bin + (at - image * bins) * (1L << axis * BIN_BITS), moved,
                is_image || image, state);
  }
}

int64_t kr_find_neighbors(const kr_finder *self, int64_t atom, kr_neighbor *found) {
  const double *centre = self->wrapped + 3 * atom;
  search state = {atom, 0, found};
  search_from(self, 0, 0, (double[]){-centre[0], -centre[1], -centre[2]}, false, &state);
  return state.count > KR_MOST_NEIGHBORS ? -1 : state.count;
}
