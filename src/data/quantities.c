#include "data/quantities.h"

#include "data/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Where a file has both spellings, the first is meant. */
static const char *const spellings[][2] = {
    [KR_ENERGY] = {"energy", "energies"},      [KR_FORCES] = {"forces", "force"},
    [KR_GRADIENT] = {"gradient", "gradients"}, [KR_STRESS] = {"stress", "stresses"},
    [KR_VIRIAL] = {"virial", "virials"},       [KR_DIPOLE] = {"dipole", "dipoles"}};

/* Blanks out the longest spelling of a quantity, which need not be a word of its own. */
static kr_quantity take_quantity(char *text) {
  for (kr_quantity quantity = KR_ENERGY; quantity <= KR_DIPOLE; quantity++) {
    const char *const *pair = spellings[quantity];
    bool second_is_longer = strlen(pair[1]) > strlen(pair[0]);
    for (int i = 0; i < 2; i++) {
      const char *spelling = pair[i ? !second_is_longer : second_is_longer];
      char *found = strcasestr(text, spelling);
      if (found && memset(found, ' ', strlen(spelling)))
        return quantity;
    }
  }
  return KR_NO_QUANTITY;
}

static kr_quantity abbreviated(const char *word, bool is_alone) {
  if (kr_is_one_of(word, (const char *[]){"etot", "epot", "toten", "ener", "pe", nullptr}) ||
      strcmp(word, "E") == 0 || (!is_alone && strcmp(word, "e") == 0))
    return KR_ENERGY;
  return kr_is_one_of(word, (const char *[]){"f", "frc", nullptr}) ? KR_FORCES
         : kr_is_one_of(word, (const char *[]){"grad", nullptr})   ? KR_GRADIENT
                                                                   : KR_NO_QUANTITY;
}

static kr_qualifier qualifier_of(const char *word) {
  static const char *const words[][8] = {
      [KR_WEIGHT] = {"weight", "weights"},
      [KR_UNCERTAINTY] = {"sigma", "std", "err", "error", "var", "variance", "uncertainty"},
      [KR_MASK] = {"mask"}};
  for (kr_qualifier qualifier = KR_WEIGHT; qualifier <= KR_MASK; qualifier++)
    if (kr_is_one_of(word, words[qualifier]))
      return qualifier;
  return KR_VALUE;
}

kr_parsed_name kr_parse_name(const char *name) {
  /* These tell which energy, or whose weight, but name no method. */
  static const char *const neutral[] = {"free", "fr",     "0",      "total",  "tot",    "potential",
                                        "pot",  "tensor", "moment", "config", "sample", nullptr};
  kr_parsed_name parsed = {};
  char text[sizeof parsed.method], *rest;
  snprintf(text, sizeof text, "%s", name ? name : "");
  parsed.quantity = take_quantity(text);
  for (char *c = text; *c; c++)
    if (ispunct((unsigned char)*c))
      *c = ' ';
  size_t length = strlen(text), used = 0;
  for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(nullptr, " ", &rest))
    if (!parsed.quantity && abbreviated(word, strlen(word) == length))
      parsed.quantity = abbreviated(word, false);
    else if (qualifier_of(word))
      parsed.qualifier = qualifier_of(word);
    else if (!kr_is_one_of(word, neutral))
      for (; *word; word++)
        parsed.method[used++] = (char)tolower((unsigned char)*word);
  return parsed;
}

bool kr_same_method(const char *one, const char *other) {
  return strcmp(kr_parse_name(one).method, kr_parse_name(other).method) == 0;
}

kr_long_name kr_namesake(const char *label, const char *word) {
  const char *energy = label ? strcasestr(label, "energy") : nullptr;
  kr_long_name name = {""};
  if (energy)
    snprintf(name.text, sizeof name.text, "%.*s%s%s", (int)(energy - label), label, word,
             energy + strlen("energy"));
  return name;
}

/* Higher for a name that is the label's in the usual spelling, and then in its letter case. */
static int likeness(const char *label, const char *name, kr_quantity quantity) {
  for (int i = 0; i < 2; i++) {
    kr_long_name namesake =
        kr_namesake(kr_same_method(label, "energy") ? "energy" : label, spellings[quantity][i]);
    if (strcasecmp(name, namesake.text) == 0)
      return 2 * (2 - i) + (strcmp(name, namesake.text) == 0);
  }
  return 0;
}

int64_t kr_own_array(const kr_data *data, const char *label, kr_quantity quantity) {
  int64_t found = -1;
  int best = -1;
  for (int64_t i = 0; i < kr_name_count(data->schema.arrays); i++) {
    const char *name = kr_name_at(data->schema.arrays, i);
    if (!kr_names_quantity(name, quantity) || !kr_same_method(name, label))
      continue;
    int score = likeness(label, name, quantity);
    found = score > best ? i : score == best ? -1 : found;
    best = score > best ? score : best;
  }
  return found;
}

bool kr_belongs_elsewhere(const kr_data *data, const char *label, int64_t array) {
  const char *name = kr_name_at(data->schema.arrays, array);
  if (!label || (kr_is_energy_name(label) && kr_same_method(name, label)))
    return false;
  for (int64_t j = 0; j < kr_name_count(data->schema.columns); j++) {
    const char *column = kr_name_at(data->schema.columns, j);
    if (kr_is_energy_name(column) && kr_same_method(name, column))
      return true;
  }
  return false;
}

int64_t kr_likeliest_array(const kr_data *data, const char *label, kr_quantity quantity,
                           bool may_borrow) {
  int64_t own = label ? kr_own_array(data, label, quantity) : -1,
          plain = kr_own_array(data, "energy", quantity), only = -1, count = 0;
  if (own >= 0)
    return own;
  if (plain >= 0 && (may_borrow || !kr_belongs_elsewhere(data, label, plain)))
    return plain;
  for (int64_t i = 0; i < kr_name_count(data->schema.arrays); i++)
    if (kr_names_quantity(kr_name_at(data->schema.arrays, i), quantity) &&
        (may_borrow || !kr_belongs_elsewhere(data, label, i))) {
      only = i;
      count++;
    }
  return count == 1 ? only : -1;
}
