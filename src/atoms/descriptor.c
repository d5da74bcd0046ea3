#include "atoms/descriptor.h"

#include "base/choice.h"
#include "base/lists.h"
#include "data/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *const sets[KR_SET_COUNT] = {"energy", "forces", "solids", "molecules"};

/* A descriptor's own settings, and then the two that all have. */
typedef struct {
  int count;
  kr_setting rows[KR_MOST_SETTINGS + 2];
} setting_list;

static setting_list list_settings(const kr_atomic_descriptor *descriptor) {
  setting_list list = {};
  for (; list.count < KR_MOST_SETTINGS && descriptor->settings[list.count].name; list.count++)
    list.rows[list.count] = descriptor->settings[list.count];
  list.rows[list.count] =
      (kr_setting){"tolerance", offsetof(kr_atom_settings, tolerance), {}, 0, 0.5, false};
  memcpy(list.rows[list.count++].defaults, descriptor->tolerances, sizeof descriptor->tolerances);
  list.rows[list.count++] = (kr_setting){"mean", offsetof(kr_atom_settings, mean), {}, 0, 1, true};
  return list;
}

static double *value_of(const kr_atom_settings *self, const kr_setting *setting) {
  return (double *)((const char *)self + setting->offset);
}

const kr_atomic_descriptor *kr_atomic_descriptor_of(const char *name) {
  size_t length = strcspn(name, ":");
  const kr_atomic_descriptor *const *entry = kr_atomic_descriptors;
  while (*entry &&
         !(length == strlen((*entry)->name) && strncasecmp(name, (*entry)->name, length) == 0))
    entry++;
  return *entry;
}

/* Takes the name of a set, or NAME=VALUE. */
static bool parse_word(kr_context *context, const setting_list *list, char *word, int *set,
                       kr_atom_settings *self) {
  char *equals = strchr(word, '='), *end = nullptr;
  kr_word subject;
  snprintf(subject.text, sizeof subject.text, "%s of %s", equals ? "setting" : "set",
           self->descriptor->name);
  if (!equals)
    return (*set = KR_CHOOSE(context, subject.text, word, sets)) >= 0;
  *equals = 0;
  int index = kr_choose(context, subject.text, word, list->rows, list->count, sizeof *list->rows);
  if (index < 0)
    return false;
  const kr_setting *setting = &list->rows[index];
  double value = *value_of(self, setting) = kr_strtod(equals + 1, &end);
  return (value >= setting->least && value <= setting->most && end != equals + 1 && !*end &&
          (!setting->is_whole || value == floor(value))) ||
         kr_fail(context, KR_ERROR_ARGUMENT, "%s takes %s=X with a%s number from %g to %g",
                 self->descriptor->name, word, setting->is_whole ? " whole" : "", setting->least,
                 setting->most);
}

bool kr_atom_settings_parse(kr_context *context, const char *name, bool for_forces, bool mean,
                            const kr_composition *composition, kr_atom_settings *self) {
  *self = (kr_atom_settings){.descriptor = kr_atomic_descriptor_of(name)};
  if (!self->descriptor)
    return kr_fail(context, KR_ERROR_ARGUMENT, "'%s' is no atomic descriptor", name);
  setting_list list = list_settings(self->descriptor);
  for (int i = 0; i < list.count; i++)
    *value_of(self, &list.rows[i]) = NAN;
  self->mean = mean;
  int set = for_forces;
  for (const char *rest = strchr(name, ':'); rest; rest = strchr(rest + 1, ':')) {
    char word[64];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(rest + 1, ":"), rest + 1);
    if (!parse_word(context, &list, word, &set, self))
      return false;
  }
  for (int i = 0; i < list.count; i++)
    if (isnan(*value_of(self, &list.rows[i])))
      *value_of(self, &list.rows[i]) = list.rows[i].defaults[set];
  if (composition->element_count > KR_MOST_TYPES)
    return kr_fail(context, KR_ERROR_INPUT,
                   "%s describes at most %d elements, and the data have %d; train on a part",
                   self->descriptor->name, KR_MOST_TYPES, composition->element_count);
  for (int number = 0; number <= KR_LAST_ELEMENT; number++) {
    self->type_of[number] = (int8_t)(number && composition->most[number] ? self->types++ : -1);
    if (self->type_of[number] >= 0)
      self->numbers[self->types - 1] = number;
  }
  return self->descriptor->configure(context, self);
}

json_t *kr_atom_settings_name(const kr_atom_settings *self) {
  setting_list list = list_settings(self->descriptor);
  char name[64 * KR_COUNT(list.rows)];
  int length = snprintf(name, sizeof name, "%s", self->descriptor->name);
  for (int i = 0; i < list.count; i++)
    length += snprintf(name + length, sizeof name - (size_t)length, ":%s=%s", list.rows[i].name,
                       kr_format_number(*value_of(self, &list.rows[i])).text);
  return json_string(name);
}

static bool check_neighbors(kr_context *context, const kr_atom_settings *self, const kr_data *data,
                            const kr_sample *sample, const kr_finder *finder,
                            double shortest[KR_MOST_TYPES][KR_MOST_TYPES]) {
  kr_neighbor found[KR_MOST_NEIGHBORS];
  for (int64_t atom = 0; atom < sample->atom_count; atom++) {
    int64_t count = kr_find_neighbors(finder, atom, found);
    if (count < 0)
      return kr_fail_at(context, data, sample,
                        "atom %ld has more than %d neighbours within %g angstrom; check the cell "
                        "and --length-unit, or lower --cutoff",
                        (long)atom + 1, KR_MOST_NEIGHBORS, finder->cutoff);
    for (const kr_neighbor *other = found; other < found + count; other++) {
      if (other->distance < KR_COINCIDENT)
        return kr_fail_coincident(context, data, sample, atom, other->atom);
      if (shortest) {
        double *least = &shortest[self->type_of[(int)sample->numbers[atom]]]
                                 [self->type_of[(int)sample->numbers[other->atom]]];
        *least = fmin(*least, other->distance);
      }
    }
  }
  return true;
}

bool kr_check_atoms(kr_context *context, const kr_atom_settings *self, const kr_data *data,
                    const kr_sample *sample, double shortest[KR_MOST_TYPES][KR_MOST_TYPES]) {
  if (sample->atom_count < 1)
    return kr_fail_at(context, data, sample, "the structure has no atoms; remove it");
  for (int64_t atom = 0; atom < sample->atom_count; atom++)
    if (self->type_of[(int)sample->numbers[atom]] < 0)
      return kr_fail_new_element(context, data, sample, (int)sample->numbers[atom]);
  kr_finder finder;
  double *work = kr_allocate(context, kr_finder_size(sample->atom_count), sizeof *work);
  if (!work)
    return false;
  const char *problem = kr_finder_start(sample, self->cutoff, work, &finder);
  bool ok = problem ? kr_fail_at(context, data, sample, "%s", problem)
                    : check_neighbors(context, self, data, sample, &finder, shortest);
  kr_free(work);
  return ok;
}

bool kr_is_lone_atom(const kr_atom_settings *self, const kr_sample *sample) {
  kr_neighbor found[KR_MOST_NEIGHBORS];
  kr_finder finder;
  double work[8];
  return sample->atom_count == 1 && !kr_finder_start(sample, self->cutoff, work, &finder) &&
         !kr_find_neighbors(&finder, 0, found);
}
