#include "data/normalize.h"

#include "base/comm.h"
#include "data/elements.h"

#include <math.h>

/* The shortest distance of a structure over its atoms' covalent radii is near 1, or in bohr 1.9. */
constexpr double LEAST_IN_BOHR = 1.55;
constexpr double MOST_IN_BOHR = 2.2;
enum { STRUCTURES_TO_SEE = 20, ATOMS_TO_SEE = 200 };

static double shortest_bond(const kr_sample *sample) {
  double least = INFINITY;
  for (int64_t i = 0; i < kr_min(sample->atom_count, ATOMS_TO_SEE); i++)
    for (int64_t j = 0; j < i; j++) {
      const double *a = sample->positions + 3 * i, *b = sample->positions + 3 * j;
      least = fmin(least, hypot(hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2]) /
                              (kr_element_covalent_radius((int)sample->numbers[i]) +
                               kr_element_covalent_radius((int)sample->numbers[j])));
    }
  return least;
}

void kr_note_doubtful_lengths(const kr_context *context, const kr_data *data) {
  int64_t seen = 0, like_bohr = 0,
          count = data->schema.assumes_angstrom ? data->samples.local.count : 0;
  for (int64_t i = 0; i < count; i += 1 + count / STRUCTURES_TO_SEE) {
    kr_sample sample = kr_data_sample(data, i);
    double bond = shortest_bond(&sample);
    seen += isfinite(bond);
    like_bohr += bond > LEAST_IN_BOHR && bond < MOST_IN_BOHR;
  }
  if (2 * kr_total(context, like_bohr) > kr_total(context, seen))
    kr_warn(context,
            "%s states no length unit, and its atoms are as far apart as bonds are in bohr; they "
            "are taken as angstrom. "
            "--length-unit bohr or --length-unit angstrom settles it",
            data->schema.source);
}
