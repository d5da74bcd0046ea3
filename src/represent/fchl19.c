#include "represent/fchl19.h"

#include "base/choice.h"
#include "base/lists.h"
#include "data/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char title[] = "fchl19";

#define FIELD(name) #name, offsetof(kr_fchl19, name)
static const char *const sets[] = {"energy", "forces", "solids", "molecules"};
static const struct {
  const char *name;
  size_t offset;
  double values[KR_COUNT(sets)]; /* the first two as published, up to the weight */
  double least, most;
  bool whole;
} settings[] = {
    {FIELD(nrs2), {22, 24, 24, 22}, 1, KR_MOST_RADIAL, true},
    {FIELD(nrs3), {17, 20, 16, 17}, 1, KR_MOST_RADIAL, true},
    {FIELD(nfourier), {1, 1, 3, 1}, 1, KR_MOST_HARMONICS, true},
    {FIELD(eta2), {0.41, 0.32, 0.8, 0.25}, 1e-3, 100, false},
    {FIELD(eta3), {0.97, 2.7, 4, 3}, 1e-3, 100, false},
    {FIELD(zeta), {M_PI, M_PI, 0.3, M_PI}, 0, 10, false},
    {FIELD(rcut), {8, 8, 5.2, 6}, 1, 20, false},
    {FIELD(acut), {8, 8, 5.2, 6}, 1, 20, false},
    {FIELD(two_body_decay), {2.4, 1.8, 1.8, 2.4}, 0, 10, false},
    {FIELD(three_body_decay), {2.4, 0.57, 0.3, 2.4}, 0, 10, false},
    {FIELD(three_body_weight), {45.8, 13.4, 0.12, 200}, 0, 1e6, false},
    {FIELD(smoothing), {0, 0, 0.3, 0}, 0, 1, false},
    {FIELD(tolerance), {1e-3, 2e-4, 3e-3, 3e-3}, 0, 0.5, false},
    {FIELD(mean), {0}, 0, 1, true},
};

static double *setting_of(const kr_fchl19 *self, int index) {
  return (double *)((const char *)self + settings[index].offset);
}

bool kr_names_fchl19(const char *representation) {
  return strcspn(representation, ":") == strlen(title) &&
         strncasecmp(representation, title, strlen(title)) == 0;
}

/* Takes a set, or NAME=VALUE. */
static bool parse_word(kr_context *context, char *word, int *set, kr_fchl19 *self) {
  char *equals = strchr(word, '='), *end = nullptr;
  if (!equals)
    return (*set = KR_CHOOSE(context, "set of fchl19", word, sets)) >= 0;
  *equals = 0;
  int index = KR_CHOOSE(context, "setting of fchl19", word, settings);
  if (index < 0)
    return false;
  double value = *setting_of(self, index) = kr_strtod(equals + 1, &end);
  return (value >= settings[index].least && value <= settings[index].most && end != equals + 1 &&
          !*end && (!settings[index].whole || value == floor(value))) ||
         kr_fail(context, KR_ERROR_ARGUMENT, "fchl19 takes %s=X with a%s number from %g to %g",
                 word, settings[index].whole ? " whole" : "", settings[index].least,
                 settings[index].most);
}

bool kr_fchl19_parse(kr_context *context, const char *name, bool for_forces, bool mean,
                     const kr_composition *composition, kr_fchl19 *self) {
  *self = (kr_fchl19){};
  for (int i = 0; i < KR_COUNT(settings); i++)
    *setting_of(self, i) = NAN;
  self->mean = mean;
  int set = for_forces;
  for (const char *rest = strchr(name, ':'); rest; rest = strchr(rest + 1, ':')) {
    char word[64];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(rest + 1, ":"), rest + 1);
    if (!parse_word(context, word, &set, self))
      return false;
  }
  for (int i = 0; i < KR_COUNT(settings); i++)
    if (isnan(*setting_of(self, i)))
      *setting_of(self, i) = settings[i].values[set];
  if (self->eta3 * self->acut * self->acut > 1000) /* the radial terms would overflow */
    return kr_fail(context, KR_ERROR_ARGUMENT, "fchl19 needs eta3 x acut^2 to be at most 1000");
  if (composition->element_count > KR_MOST_KINDS)
    return kr_fail(context, KR_ERROR_INPUT,
                   "fchl19 describes at most %d elements, and the data have %d; train on a part",
                   KR_MOST_KINDS, composition->element_count);
  for (int number = 0; number <= KR_LAST_ELEMENT; number++) {
    self->kind_of[number] = (int8_t)(number && composition->most[number] ? self->kinds++ : -1);
    if (self->kind_of[number] >= 0)
      self->numbers[self->kinds - 1] = number;
  }
  return kr_fchl19_width(self) <= KR_MOST_ATOM_FEATURES ||
         kr_fail(context, KR_ERROR_ARGUMENT,
                 "fchl19 would give each atom %ld features, of at most %d; lower nrs3 or nfourier",
                 (long)kr_fchl19_width(self), KR_MOST_ATOM_FEATURES);
}

json_t *kr_fchl19_full_name(const kr_fchl19 *self) {
  char name[64 * KR_COUNT(settings)];
  int length = snprintf(name, sizeof name, "%s", title);
  for (int i = 0; i < KR_COUNT(settings); i++)
    length += snprintf(name + length, sizeof name - (size_t)length, ":%s=%s", settings[i].name,
                       kr_format_number(*setting_of(self, i)).text);
  return json_string(name);
}

double kr_fchl19_cutoff(const kr_fchl19 *self) {
  return fmax(self->rcut, self->acut);
}

int64_t kr_fchl19_published_place(const kr_fchl19 *self, int64_t feature) {
  int64_t past = feature - kr_three_body_at(self, 0, 0), within = past % kr_three_body_size(self);
  int64_t radial = (int64_t)self->nrs3, angular = 2 * (int64_t)self->nfourier;
  return past < 0 ? feature : feature - within + within % radial * angular + within / radial;
}

static bool check_atoms(kr_context *context, const kr_fchl19 *self, const kr_data *data,
                        const kr_sample *sample, const kr_finder *finder,
                        double shortest[KR_MOST_KINDS][KR_MOST_KINDS]) {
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
        double *least = &shortest[self->kind_of[(int)sample->numbers[atom]]]
                                 [self->kind_of[(int)sample->numbers[other->atom]]];
        *least = fmin(*least, other->distance);
      }
    }
  }
  return true;
}

bool kr_fchl19_check(kr_context *context, const kr_fchl19 *self, const kr_data *data,
                     const kr_sample *sample, double shortest[KR_MOST_KINDS][KR_MOST_KINDS]) {
  if (sample->atom_count < 1)
    return kr_fail_at(context, data, sample, "the structure has no atoms; remove it");
  for (int64_t atom = 0; atom < sample->atom_count; atom++)
    if (self->kind_of[(int)sample->numbers[atom]] < 0)
      return kr_fail_new_element(context, data, sample, (int)sample->numbers[atom]);
  kr_finder finder;
  double *work = kr_allocate(context, kr_finder_size(sample->atom_count), sizeof *work);
  if (!work)
    return false;
  const char *problem = kr_finder_start(sample, kr_fchl19_cutoff(self), work, &finder);
  bool ok = problem ? kr_fail_at(context, data, sample, "%s", problem)
                    : check_atoms(context, self, data, sample, &finder, shortest);
  kr_free(work);
  return ok;
}

bool kr_is_isolated_atom(const kr_fchl19 *self, const kr_sample *sample) {
  kr_neighbor found[KR_MOST_NEIGHBORS];
  kr_finder finder;
  double work[8];
  return sample->atom_count == 1 &&
         !kr_finder_start(sample, kr_fchl19_cutoff(self), work, &finder) &&
         !kr_find_neighbors(&finder, 0, found);
}
