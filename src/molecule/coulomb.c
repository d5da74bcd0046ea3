/* The lower triangle of the Coulomb matrix, with atoms by descending row norm. */
#include "data/distances.h"
#include "molecule/descriptor.h"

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

static void compute(const kr_composition *composition, const kr_sample *molecule, double *scratch,
                    double *features, kr_overflow *overflow) {
  int64_t atoms = molecule->atom_count;
  double *matrix = scratch, *norms = matrix + atoms * atoms;
  int64_t *order = (int64_t *)(norms + atoms);
  kr_coulomb_matrix(molecule, matrix);
  for (int64_t i = 0; i < atoms; i++) {
    /* In a symmetric molecule, rounding orders the equivalent atoms. So this follows qmllib to the
     * last bit: the large diagonal is added last, and of equal norms the later atom comes first. */
    const double *row = matrix + i * atoms;
    norms[i] = 0;
    for (int64_t j = 0; j < atoms; j++)
      norms[i] += j == i ? 0 : row[j] * row[j];
    norms[i] += row[i] * row[i];
    int64_t place = i;
    for (; place && norms[order[place - 1]] <= norms[i]; place--)
      order[place] = order[place - 1];
    order[place] = i;
  }

  for (int64_t i = 0; i < atoms; i++)
    for (int64_t j = 0; j <= i; j++)
      if (i < composition->most_atoms)
        *features++ = matrix[order[i] * atoms + order[j]];
      else
        kr_overflow_add(overflow, matrix[order[i] * atoms + order[j]]);
}

const kr_descriptor kr_coulomb = {width, compute, false};
