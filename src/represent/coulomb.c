/* The lower triangle of the Coulomb matrix, with atoms by descending row norm. */
#include "represent/descriptor.h"
#include "represent/geometry.h"

void kr_coulomb_matrix(const kr_sample *molecule, double *matrix) {
  int64_t atoms = molecule->atom_count;
  const double *charges = molecule->numbers;
  for (int64_t i = 0; i < atoms; i++) {
    bool as_before = i && charges[i] == charges[i - 1];
    matrix[i * (atoms + 1)] =
        as_before ? matrix[(i - 1) * (atoms + 1)] : 0.5 * pow(charges[i], 2.4);
    for (int64_t j = 0; j < i; j++)
      matrix[i * atoms + j] = matrix[j * atoms + i] =
          charges[i] * charges[j] / kr_distance(molecule->positions, i, j);
  }
}

static int64_t width(const kr_composition *composition) {
  return kr_pair_count(composition->most_atoms + 1);
}

static bool is_tied(double a, double b) {
  return fabs(a - b) <= 1e-13 * a;
}

/* In a symmetric molecule, norms differ by rounding alone. Of such atoms, the one farthest from the
 * first atom comes first, then the one farthest from the second, and so on: so neither the orientation
 * nor the order in the file decides. */
static void break_ties(const double *matrix, const double *norms, int64_t atoms, int64_t *order) {
  for (int64_t place = 1; place < atoms; place++)
    for (int64_t rival = place + 1; rival < atoms && is_tied(norms[order[place]], norms[order[rival]]); rival++) {
      const double *held = matrix + order[place] * atoms, *other = matrix + order[rival] * atoms;
      int64_t earlier = 0;
      while (earlier < place && is_tied(held[order[earlier]], other[order[earlier]]))
        earlier++;
      if (earlier < place && other[order[earlier]] < held[order[earlier]]) {
        int64_t atom = order[place];
        order[place] = order[rival];
        order[rival] = atom;
      }
    }
}

static void compute(const kr_composition *composition, const kr_sample *molecule, double *scratch,
                    double *features, kr_overflow *overflow) {
  int64_t atoms = molecule->atom_count;
  double *matrix = scratch, *norms = matrix + atoms * atoms;
  int64_t *order = (int64_t *)(norms + atoms);
  kr_coulomb_matrix(molecule, matrix);
  for (int64_t i = 0; i < atoms; i++) {
    norms[i] = 0;
    for (int64_t j = 0; j < atoms; j++)
      norms[i] += matrix[i * atoms + j] * matrix[i * atoms + j];
    int64_t place = i;
    for (; place && norms[order[place - 1]] < norms[i]; place--)
      order[place] = order[place - 1];
    order[place] = i;
  }
  break_ties(matrix, norms, atoms, order);
for (int64_t i = 0; i < atoms; i++)
    for (int64_t j = 0; j <= i; j++)
      if (i < composition->most_atoms)
        *features++ = matrix[order[i] * atoms + order[j]];
      else
        kr_overflow_add(overflow, matrix[order[i] * atoms + order[j]]);
}

const kr_descriptor kr_coulomb = {width, compute, false};
