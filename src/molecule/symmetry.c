#include "molecule/symmetry.h"

#include "base/comm.h"
#include "base/memory.h"
#include "data/distances.h"

#include <string.h>
#include <strings.h>

/* A system with this few exchanges of like atoms gets them all, whatever its bonds. */
enum { SMALL_GROUP = 24 };
/* The share of structures with other bonds that makes a data set reactive. */
constexpr double REACTIVE_SHARE = 0.01;

/* A hydrogen bond this short, in angstrom, in this share of the structures, lets its proton cross.
 */
constexpr double STRONG_HYDROGEN_BOND = 2.1;
constexpr double LASTING_SHARE = 1.0 / 3;

typedef enum { SAME_BONDS, OTHER_BONDS, REORDERED, UNMATCHED } verdict;

static bool has_same_elements(const kr_molecule *self, const kr_sample *sample) {
  for (int64_t i = 0; i < self->atoms; i++)
    if (sample->numbers[i] != self->numbers[i])
      return false;
  return true;
}

/* `bonds` has room for the structure's graph. */
static verdict compare_bonds(kr_context *context, const kr_molecule *self, const kr_sample *sample,
                             uint8_t *bonds, int32_t *order) {
  int64_t broken = 0, formed = 0;
  kr_find_bonds(sample, bonds);
  for (int64_t i = 0; i < self->atoms * self->atoms; i++) {
    broken += self->bonds[i] > bonds[i];
    formed += self->bonds[i] < bonds[i];
  }
  /* Like atoms in each other's places move one bond or more; each counts from both ends. */
  bool near = has_same_elements(self, sample) && (broken < 4 || formed < 4);
  if (near && (broken != formed || !broken || self->changes_bonds))
    return broken + formed ? OTHER_BONDS : SAME_BONDS;
  const double *const colours[] = {self->numbers, sample->numbers};
  const uint8_t *const graphs[] = {self->bonds, bonds};
  return kr_find_isomorphism(context, self->atoms, colours, graphs, order) ? REORDERED
         : near                                                            ? OTHER_BONDS
                                                                           : UNMATCHED;
}

static const char *find_order(kr_context *context, const kr_molecule *self, const kr_sample *sample,
                              int32_t *order) {
  static const char other_formula[] = "the formula is not that of the model's molecule";
  if (sample->atom_count != self->atoms)
    return other_formula;
  int32_t next[KR_LAST_ELEMENT + 1] = {};
  for (int64_t i = 0; i < self->atoms; i++) {
    int32_t *atom = &next[(int)self->numbers[i]];
    while (*atom < self->atoms && sample->numbers[*atom] != self->numbers[i])
      ++*atom;
    if (*atom == self->atoms)
      return other_formula;
    order[i] = (*atom)++;
  }
  if (self->exchanges_all)
    return nullptr;
  if (!self->bonds)
    return has_same_elements(self, sample)
               ? nullptr
               : "the atoms come in another order, and no bonds tell which is which";
  uint8_t *bonds = kr_allocate(context, self->atoms * self->atoms, 1);
  int32_t by_bonds[KR_MOST_ATOMS];
  verdict found = bonds ? compare_bonds(context, self, sample, bonds, by_bonds) : UNMATCHED;
  if (found == REORDERED)
    memcpy(order, by_bonds, (size_t)self->atoms * sizeof *order);
  kr_free(bonds);
  if (found == UNMATCHED && !(self->rearranges && has_same_elements(self, sample)))
    return "the bonds are not those of the model's molecule, in this order of the atoms or any "
           "other";
  return found == REORDERED && !self->covers_bonds ? "the atoms come in another order, and the "
                                                     "model tells apart atoms that the bonds do not"
                                                   : nullptr;
}

bool kr_molecule_match(kr_context *context, const kr_molecule *self, const kr_data *data,
                       const kr_sample *sample, int32_t *order) {
  const char *problem = find_order(context, self, sample, order);
  return !problem ||
         kr_fail_at(context, data, sample,
                    "%s; inverse-distance needs the atoms of the first training structure, "
                    "in the same order (bob and coulomb do not)",
                    problem);
}

/* Whether the group has all the automorphisms of a graph, and how many those are. */
static bool covers(kr_context *context, const kr_molecule *self, const uint8_t *bonds,
                   double *order) {
  kr_automorphisms found;
  bool all = kr_find_automorphisms(context, self->atoms, self->numbers, bonds, &found);
  for (int64_t g = 0; all && g < found.generators.count; g++)
    all = kr_group_has(&self->group, found.generators.images + g * self->atoms);
  kr_free(found.generators.images);
  *order = found.order;
  return all;
}

/* How the structures with as many atoms compare. */
typedef struct {
  double counts[UNMATCHED + 1];                      /* by verdict */
  double reordered_like_atoms, unmatched_like_atoms; /* with the elements in the same order */
} census;

static census take_census(kr_context *context, const kr_data *data, const kr_molecule *self,
                          uint8_t *bonds, double *votes) {
  census result = {};
  int32_t order[KR_MOST_ATOMS];
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if (sample.atom_count != self->atoms)
      continue;
    verdict found = compare_bonds(context, self, &sample, bonds, order);
    bool in_order = has_same_elements(self, &sample);
    result.counts[found]++;
    result.reordered_like_atoms += in_order && found == REORDERED;
    result.unmatched_like_atoms += in_order && found == UNMATCHED;
    for (int64_t pair = 0; votes && pair < self->atoms * self->atoms; pair++)
      votes[pair] += in_order && found != REORDERED ? 2.0 * bonds[pair] - 1 : 0;
  }
  kr_sum(context, (double *)&result, sizeof result / sizeof(double));
  return result;
}

/* Sets the atoms and bonds of the first structure; then takes the bonds that most structures have,
 * should the first be strained. */
static bool survey(kr_context *context, const kr_data *data, kr_molecule *self, census *result) {
  bool has_first = data->samples.first == 0 && data->samples.local.count;
  kr_sample first = has_first ? kr_data_sample(data, 0) : (kr_sample){};
  int64_t atoms = self->atoms = kr_largest(context, first.atom_count);
  kr_pool pool = {};
  self->bonds = kr_allocate(context, atoms * atoms, 1);
  uint8_t *bonds = KR_TAKE(context, &pool, uint8_t, atoms *atoms);
  double *votes = KR_TAKE(context, &pool, double, atoms *atoms);
  if (kr_agree(context)) {
    int root = (int)kr_largest(context, has_first ? context->rank : 0);
    for (int64_t i = 0; i < first.atom_count; i++)
      self->numbers[i] = first.numbers[i];
    kr_find_bonds(&first, self->bonds);
    kr_broadcast(context, self->numbers, sizeof self->numbers, root);
    kr_broadcast(context, self->bonds, (size_t)(atoms * atoms), root);
    *result = take_census(context, data, self, bonds, votes);
    kr_sum(context, votes, atoms * atoms);
    if (2 * result->counts[OTHER_BONDS] > (double)data->samples.total) {
      for (int64_t pair = 0; pair < atoms * atoms; pair++)
        self->bonds[pair] = votes[pair] > 0;
      *result = take_census(context, data, self, bonds, nullptr);
    }
    self->changes_bonds =
        result->counts[OTHER_BONDS] > REACTIVE_SHARE * (double)data->samples.total;
    self->rearranges = result->unmatched_like_atoms > 0;
  }
  kr_pool_release(&pool);
  return kr_agree(context);
}

static bool accepts_protons(double number) {
  return number == 7 || number == 8 || number == 9 || number == 16 || number == 17;
}

static bool is_acidic(const kr_molecule *self, int64_t atom) {
  bool found = false;
  for (int64_t other = 0; self->numbers[atom] == 1 && other < self->atoms; other++)
    found |= self->bonds[atom * self->atoms + other] && accepts_protons(self->numbers[other]);
  return found;
}

/* For each pair of the model's atoms, counts the structures in which it is bonded; and after those
 * counts, the ones in which it shares a proton. */
static void count_contacts(kr_context *context, const kr_data *data, const kr_molecule *self,
                           uint8_t *bonds, double *counts) {
  int64_t atoms = self->atoms;
  int32_t order[KR_MOST_ATOMS];
  kr_molecule reacting = *self;
  reacting.changes_bonds =
      true; /* so that the product of a reaction is not taken for the reactant */
  for (int64_t s = 0; s < data->samples.local.count; s++) {
    kr_sample sample = kr_data_sample(data, s);
    verdict found = sample.atom_count == atoms
                        ? compare_bonds(context, &reacting, &sample, bonds, order)
                        : UNMATCHED;
    if (found != REORDERED && (sample.atom_count != atoms || !has_same_elements(self, &sample)))
      continue;
    for (int32_t i = 0; found != REORDERED && i < atoms; i++)
      order[i] = i;
    for (int64_t i = 0; i < atoms; i++) {
      bool may_leave = is_acidic(self, i);
      for (int64_t j = 0; j < atoms; j++) {
        counts[i * atoms + j] += bonds[order[i] * atoms + order[j]];
        if (may_leave && accepts_protons(self->numbers[j]) &&
            kr_distance(sample.positions, order[i], order[j]) < STRONG_HYDROGEN_BOND)
          counts[(atoms + kr_max(i, j)) * atoms + kr_min(i, j)]++;
      }
    }
  }
  kr_sum(context, counts, 2 * atoms * atoms);
}

/* A reaction that leads to the same molecule, such as a proton's transfer between like atoms,
 * exchanges atoms that the bonds tell apart. The graph with both the old and the new bond has that
 * exchange. Without it, the surface would have a step on the way. */
static void add_reactions(kr_context *context, const kr_data *data, kr_molecule *self) {
  enum { MOST_NEW_BONDS = 64 };
  int64_t atoms = self->atoms, area = atoms * atoms, tried = 0;
  kr_pool pool = {};
  double *counts = KR_TAKE(context, &pool, double, 2 * area), total = (double)data->samples.total;
  uint8_t *one = KR_TAKE(context, &pool, uint8_t, area),
          *all = KR_TAKE(context, &pool, uint8_t, area);
  if (kr_agree(context)) {
    count_contacts(context, data, self, one, counts);
    memcpy(all, self->bonds, (size_t)area);
  }
  for (int64_t pair = 0; pair < area && !context->status; pair++) {
    int64_t mirror = pair % atoms * atoms + pair / atoms;
    bool shares_proton = counts[area + pair] >= LASTING_SHARE * total;
    if (mirror >= pair || self->bonds[pair] || !(shares_proton || counts[pair] > 0))
      continue;
    all[pair] = all[mirror] = shares_proton || counts[pair] > REACTIVE_SHARE * total;
    memcpy(one, self->bonds, (size_t)area);
    one[pair] = one[mirror] = 1;
    /* Where the group would be too large, the product at least keeps the order of its atoms. */
    if (tried++ < MOST_NEW_BONDS && !kr_extend_group(context, self->numbers, one, &self->group))
      self->changes_bonds = true;
  }
  if (tried > 1 && !context->status) /* for bonds that move together */
    kr_extend_group(context, self->numbers, all, &self->group);
  kr_pool_release(&pool);
}

static void note_coverage(kr_context *context, kr_molecule *self) {
  double order;
  self->exchanges_all = covers(context, self, nullptr, &order);
  self->covers_bonds = self->bonds && covers(context, self, self->bonds, &order);
}

bool kr_molecule_find(kr_context *context, const kr_data *data, const char *symmetry,
                      kr_molecule *self) {
  census seen = {};
  if (!survey(context, data, self, &seen))
    return false;
  self->group.atoms = self->atoms;
  bool reactive = self->changes_bonds || self->rearranges, none = strcasecmp(symmetry, "none") == 0;
  if (none) {
    kr_close_group(context, &self->group);
  } else if (strcasecmp(symmetry, "auto") == 0) {
    double exchanges;
    covers(context, self, nullptr, &exchanges);
    bool all = exchanges <= (reactive ? KR_LARGEST_CHOSEN_GROUP : SMALL_GROUP);
    kr_graph_group(context, self->atoms, self->numbers, all ? nullptr : self->bonds, &self->group);
    bool is_whole = !all && !context->status && covers(context, self, self->bonds, &exchanges);
    if (kr_agree(context) && is_whole)
      add_reactions(context, data, self);
  } else {
    kr_read_group(context, symmetry, self->atoms, self->numbers, &self->group);
  }
  if (!kr_agree(context))
    return false;
  note_coverage(context, self);
  /* Where the bonds could not match them, structures are taken as they come. */
  if ((reactive && none) || (!self->covers_bonds && (reactive || seen.reordered_like_atoms > 0))) {
    kr_free(self->bonds);
    self->bonds = nullptr;
  }
  self->is_in_doubt = !self->exchanges_all && (!self->bonds || self->rearranges ||
                                               (reactive && seen.reordered_like_atoms > 0));
  return kr_agree(context);
}

void kr_molecule_release(kr_molecule *self) {
  kr_free(self->group.images);
  kr_free(self->bonds);
  *self = (kr_molecule){};
}

json_t *kr_molecule_to_json(const kr_molecule *self) {
  json_t *numbers = json_array(), *bonds = self->bonds ? json_array() : json_null();
  for (int64_t i = 0; i < self->atoms; i++) {
    json_array_append_new(numbers, json_integer((json_int_t)self->numbers[i]));
    for (int64_t j = 0; self->bonds && j < i; j++)
      if (self->bonds[i * self->atoms + j])
        json_array_append_new(bonds, json_pack("[ii]", (int)j, (int)i));
  }
  return json_pack("{so so sb sb so}", "numbers", numbers, "bonds", bonds, "moves_bonds",
                   self->changes_bonds, "rearranges", self->rearranges, "permutations",
                   kr_group_to_json(&self->group));
}

bool kr_molecule_from_json(kr_context *context, json_t *json, kr_molecule *self) {
  json_t *numbers = json_object_get(json, "numbers"), *bonds = json_object_get(json, "bonds"),
         *entry;
  int64_t atoms = (int64_t)json_array_size(numbers);
  size_t index;
  if (atoms < 1 || atoms > KR_MOST_ATOMS)
    return false;
  self->atoms = atoms;
  self->changes_bonds = json_is_true(json_object_get(json, "moves_bonds"));
  self->rearranges = json_is_true(json_object_get(json, "rearranges"));
  json_array_foreach(numbers, index, entry) {
    self->numbers[index] = (double)json_integer_value(entry);
    if (self->numbers[index] < 1 || self->numbers[index] > KR_LAST_ELEMENT)
      return false;
  }
  self->bonds = json_is_array(bonds) ? kr_allocate(context, atoms * atoms, 1) : nullptr;
  json_array_foreach(bonds, index, entry) {
    int i, j;
    if (!self->bonds || json_unpack(entry, "[ii]", &i, &j) || i < 0 || i >= j || j >= atoms)
      return false;
    self->bonds[i * atoms + j] = self->bonds[j * atoms + i] = 1;
  }
  if (!kr_group_from_json(context, json_object_get(json, "permutations"), atoms, self->numbers,
                          &self->group))
    return false;
  note_coverage(context, self);
  return context->status == KR_OK;
}
