#include "data/composition.h"

#include "base/comm.h"

#include <string.h>

void kr_count_elements(const kr_sample *sample, int64_t counts[KR_LAST_ELEMENT + 1]) {
  memset(counts, 0, (KR_LAST_ELEMENT + 1) * sizeof *counts);
  for (int64_t atom = 0; atom < sample->atom_count; atom++)
    counts[(int)sample->numbers[atom]]++;
}

static void order_elements(kr_composition *self) {
  for (int number = 1; number <= KR_LAST_ELEMENT; number++) {
    if (!self->most[number])
      continue;
    int place = self->element_count++;
    for (; place && self->most[self->elements[place - 1]] > self->most[number]; place--)
      self->elements[place] = self->elements[place - 1];
    self->elements[place] = number;
  }
}

kr_composition kr_composition_survey(const kr_context *context, const kr_sharded *samples) {
  double most[KR_LAST_ELEMENT + 1] = {}; /* of all atoms at index 0 */
  int64_t atoms = 0, periodic = 0, counts[KR_LAST_ELEMENT + 1];
  for (int64_t i = 0; i < samples->local.count; i++) {
    kr_sample sample = kr_sample_view(&samples->local, i, 0);
    kr_count_elements(&sample, counts);
    atoms += counts[0] = sample.atom_count;
    periodic |= sample.periodic;
    for (int number = 0; number <= KR_LAST_ELEMENT; number++)
      most[number] = (double)counts[number] > most[number] ? (double)counts[number] : most[number];
  }
  kr_maximize(context, most, KR_LAST_ELEMENT + 1);
  kr_composition self = {.most_atoms = (int64_t)most[0], .periodic = kr_largest(context, periodic)};
  int64_t all_at_once = 0;
  for (int number = 1; number <= KR_LAST_ELEMENT; number++)
    all_at_once += self.most[number] = (int64_t)most[number];
  self.uniform = kr_total(context, atoms) == all_at_once * samples->total;
  order_elements(&self);
  return self;
}

json_t *kr_composition_to_json(const kr_composition *composition) {
  json_t *elements = json_object();
  for (int i = 0; i < composition->element_count; i++) {
    int number = composition->elements[i];
    json_object_set_new(elements, kr_element_symbol(number),
                        json_integer(composition->most[number]));
  }
  return json_pack("{sI so sb}", "most_atoms", (json_int_t)composition->most_atoms, "elements",
                   elements, "uniform", composition->uniform);
}

bool kr_composition_from_json(json_t *json, kr_composition *composition) {
  json_t *elements, *count;
  json_int_t most_atoms;
  int uniform;
  const char *symbol;
  if (json_unpack(json, "{sI so sb}", "most_atoms", &most_atoms, "elements", &elements, "uniform",
                  &uniform) ||
      most_atoms < 0)
    return false;
  *composition = (kr_composition){.most_atoms = most_atoms, .uniform = uniform};
  json_object_foreach(elements, symbol, count) {
    int number = kr_element_number(symbol, strlen(symbol));
    if (!number || json_integer_value(count) < 1 || json_integer_value(count) > most_atoms)
      return false;
    composition->most[number] = json_integer_value(count);
  }
  order_elements(composition);
  return true;
}
