/* Joining molecules that were wrapped into a box, and then marked as not periodic. */
#include "base/comm.h"
#include "base/sort.h"
#include "data/cell.h"
#include "data/elements.h"
#include "data/normalize.h"

#include <math.h>
#include <string.h>

enum { MOST_ATOMS = 5000 };
/* In angstrom: atoms of one molecule or cluster are this close, and vacuum is wider. */
constexpr double CONTACT = 2.5;

/* IN_DOUBT: fragments are about as far apart through the wall as inside the box. Data with such
 * structures sample a dissociation, and their far end only looks wrapped. */
typedef enum { WHOLE, CUT, IN_DOUBT } verdict;

typedef struct {
  double fractions[MOST_ATOMS];
  int64_t order[MOST_ATOMS];
  uint8_t shifts[MOST_ATOMS]; /* bit i: the atom moves by cell vector i */
  double joined[3 * MOST_ATOMS];
} workspace;

/* Marks the atoms below the widest gap along one axis, if that is the vacuum. */
static verdict find_cut(const kr_sample *sample, const double *normal, int axis, workspace *work) {
  int64_t atoms = sample->atom_count, below = 0;
  double *fractions = work->fractions, low = INFINITY, high = -INFINITY, gap = 0;
  for (int64_t i = 0; i < atoms; i++) {
    fractions[i] = kr_dot3(normal, sample->positions + 3 * i);
    low = fmin(low, fractions[i]);
    high = fmax(high, fractions[i]);
  }
  double at_wall = 1 - (high - low), height = 1 / sqrt(kr_dot3(normal, normal));
  if (at_wall < 0 || 2 * (high - low) < at_wall)
    return WHOLE;
  kr_order_by_key(work->order, atoms, fractions);
  for (int64_t i = 1; i < atoms; i++)
    if (fractions[work->order[i]] - fractions[work->order[i - 1]] > gap) {
      gap = fractions[work->order[i]] - fractions[work->order[i - 1]];
      below = i;
    }
  if (gap * height < CONTACT || 2 * gap < at_wall)
    return WHOLE;
  if (gap < 2 * at_wall)
    return IN_DOUBT;
  for (int64_t i = 0; i < below; i++)
    work->shifts[work->order[i]] |= (uint8_t)(1 << axis);
  return CUT;
}

/* Whether the joined parts touch, and do not overlap. */
static bool fit_together(const kr_sample *sample, const workspace *work) {
  bool touch = false;
  for (int64_t i = 0; i < sample->atom_count; i++)
    for (int64_t j = 0; j < i; j++) {
      if (work->shifts[i] == work->shifts[j])
        continue;
      const double *a = work->joined + 3 * i, *b = work->joined + 3 * j;
      double distance = hypot(hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2]),
             bond = kr_element_covalent_radius((int)sample->numbers[i]) +
                    kr_element_covalent_radius((int)sample->numbers[j]);
      if (distance < bond / 2)
        return false;
      touch |= distance < fmax(CONTACT, 1.3 * bond);
    }
  return touch;
}

/* For a structure that is cut, fills the joined positions. */
static verdict examine(const kr_sample *sample, workspace *work) {
  double normals[9];
  if (sample->periodic || !sample->cell || sample->atom_count < 3 ||
      sample->atom_count > MOST_ATOMS || !kr_reciprocal_cell(sample->cell, normals))
    return WHOLE;
  verdict found = WHOLE;
  memset(work->shifts, 0, (size_t)sample->atom_count);
  for (int axis = 0; axis < 3; axis++)
    found = (verdict)kr_max(found, find_cut(sample, normals + 3L * axis, axis, work));
  for (int64_t k = 0; found == CUT && k < 3 * sample->atom_count; k++) {
    work->joined[k] = sample->positions[k];
    for (int64_t axis = 0; axis < 3; axis++)
      work->joined[k] += (work->shifts[k / 3] >> axis & 1) * sample->cell[3 * axis + k % 3];
  }
  return found == CUT && !fit_together(sample, work) ? WHOLE : found;
}

bool kr_unwrap_molecules(kr_context *context, kr_data *data) {
  int64_t counts[IN_DOUBT + 1] = {};
  workspace *work = nullptr;
  for (int64_t i = 0; i < data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if (sample.cell && !sample.periodic && (work || (work = kr_allocate(context, 1, sizeof *work))))
      counts[examine(&sample, work)]++;
  }
  int64_t cut = kr_total(context, counts[CUT]);
  if (cut && !kr_total(context, counts[IN_DOUBT])) {
    for (int64_t i = 0; work && i < data->samples.local.count; i++) {
      kr_sample sample = kr_data_sample(data, i);
      if (examine(&sample, work) == CUT)
        memcpy((double *)sample.positions, work->joined,
               3 * (size_t)sample.atom_count * sizeof(double));
    }
    kr_warn(context,
            "%s: %ld molecules were wrapped across the walls of their box, and are made whole; "
            "--as-given leaves them",
            data->schema.source, (long)cut);
  }
  kr_free(work);
  return kr_agree(context);
}
