/* The entries of the Coulomb matrix in a bag for each element and each pair of elements, each bag
 * in descending order. */
#include "data/distances.h"
#include "molecule/descriptor.h"

typedef struct {
  double *values;
  int64_t count, size;
  kr_overflow *overflow;
} bag;

static void add(bag *self, double value) {
  if (self->count == self->size) {
    bool displaces = self->size && self->values[self->size - 1] < value;
    kr_overflow_add(self->overflow, displaces ? self->values[--self->count] : value);
    if (!displaces)
      return;
  }
  int64_t place = self->count++;
  for (; place && self->values[place - 1] < value; place--)
    self->values[place] = self->values[place - 1];
  self->values[place] = value;
}

static void start_next(bag *self, int64_t size) {
  *self = (bag){self->values + self->size, 0, size, self->overflow};
}

static int64_t width(const kr_composition *composition) {
  int64_t atoms = 0;
  for (int i = 0; i < composition->element_count; i++)
    atoms += composition->most[composition->elements[i]];
  return kr_pair_count(atoms + 1);
}

static void compute(const kr_composition *composition, const kr_sample *molecule, double *scratch,
                    double *features, kr_overflow *overflow) {
  int64_t atoms = molecule->atom_count, starts[KR_LAST_ELEMENT + 1] = {};
  int64_t *grouped = (int64_t *)(scratch + atoms * atoms);
  kr_coulomb_matrix(molecule, scratch);
  for (int a = 0; a < composition->element_count; a++) {
    starts[a + 1] = starts[a];
    for (int64_t atom = 0; atom < atoms; atom++)
      if (molecule->numbers[atom] == composition->elements[a])
        grouped[starts[a + 1]++] = atom;
  }
  bag current = {.values = features, .overflow = overflow};
  for (int a = 0; a < composition->element_count; a++) {
    int64_t most = composition->most[composition->elements[a]];
    start_next(&current, most);
    for (int64_t i = starts[a]; i < starts[a + 1]; i++)
      add(&current, scratch[grouped[i] * (atoms + 1)]);
    for (int b = a; b < composition->element_count; b++) {
      start_next(&current,
                 a == b ? kr_pair_count(most) : most * composition->most[composition->elements[b]]);
      for (int64_t i = starts[a]; i < starts[a + 1]; i++)
        for (int64_t j = a == b ? i + 1 : starts[b]; j < starts[b + 1]; j++)
          add(&current, scratch[grouped[i] * atoms + grouped[j]]);
    }
  }
}

const kr_descriptor kr_bag_of_bonds = {width, compute, false};
