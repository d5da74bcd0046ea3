#include "model/representation.h"

#include "base/choice.h"

#include <stdio.h>
#include <string.h>

extern const kr_kind kr_table_kind, kr_molecule_kind, kr_atoms_kind;
static const kr_kind *const kinds[] = {&kr_table_kind, &kr_molecule_kind, &kr_atoms_kind};

typedef struct {
  const char *name;
  const kr_kind *kind;
} choice;

/* The representation that the first `length` letters name. One without a kind after a failure. */
static choice look_up(kr_context *context, const char *text, size_t length) {
  enum { MOST_NAMES = 64 };
  choice all[MOST_NAMES];
  int count = 0;
  for (int k = 0; k < KR_COUNT(kinds); k++)
    for (int i = 0; count < MOST_NAMES && kinds[k]->name_at(i); i++)
      all[count++] = (choice){kinds[k]->name_at(i), kinds[k]};
  char word[KR_LONGEST_NAME];
  snprintf(word, sizeof word, "%.*s", (int)length, text);
  int index = kr_choose(context, "representation", word, all, count, sizeof *all);
  return index < 0 ? (choice){} : all[index];
}

/* Sets the kind, and the name in its standard spelling. */
static bool parse_name(kr_context *context, const char *name, kr_representation *self) {
  size_t length = strcspn(name, ":");
  choice found = look_up(&(kr_context){}, name, length);
  if (found.kind && found.kind->takes_settings) {
    self->kind = found.kind;
    return snprintf(self->name, sizeof self->name, "%s%s", found.name, name + length) <
               KR_LONGEST_NAME - 1 ||
           kr_fail(context, KR_ERROR_ARGUMENT, "the settings of %s are too long", found.name);
  }
  for (const char *rest = name;; rest++) {
    size_t used = strlen(self->name);
    found = look_up(context, rest, strcspn(rest, "+"));
    if (!(self->kind = found.kind))
      return false;
    rest += strcspn(rest, "+");
    if (strstr(self->name, found.name) || (!found.kind->joins && (used || *rest)))
      return kr_fail(context, KR_ERROR_ARGUMENT,
                     "cannot join '%s': only different representations of whole molecules join",
                     name);
    snprintf(self->name + used, sizeof self->name - used, "%s%s", used ? "+" : "", found.name);
    if (!*rest)
      return true;
  }
}

static bool start(kr_context *context, const char *name, kr_representation *self) {
  return parse_name(context, name, self) && self->kind &&
         (self->own = kr_allocate(context, 1, self->kind->own_size));
}

bool kr_representation_fit(kr_context *context, const kr_data *data, const char *name,
                           const json_t *labels, const kr_spec *spec, kr_representation *self) {
  bool ok = start(context, name, self);
  if (!kr_agree(context) || !ok)
    return false;
  if (spec->symmetry_file && strcmp(self->name, "inverse-distance") != 0)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "--symmetry takes auto or none or, with the representation inverse-distance, a "
                   "file; not '%s'",
                   spec->symmetry_file);
  if (self->kind->needs_structures && !data->schema.has_structures)
    return kr_fail_no_structures(context, self, data);
  self->composition = data->composition;
  if (!self->kind->fit(context, data, labels, spec, self))
    return false;
  if (!self->width)
    kr_fail(context, KR_ERROR_INPUT,
            "%s gives no features in the representation %s; choose another", data->schema.source,
            self->name);
  return kr_agree(context);
}

void kr_representation_release(kr_representation *self) {
  json_decref(self->columns);
  if (self->own && self->kind->release)
    self->kind->release(self->own);
  kr_free(self->own);
  *self = (kr_representation){};
}

bool kr_representation_from_json(kr_context *context, json_t *json, kr_representation *self) {
  kr_context quiet = kr_context_alone(context);
  const char *name;
  json_int_t width = 0;
  json_t *composition;
  bool ok = json &&
            !json_unpack(json, "{ss sI so}", "name", &name, "width", &width, "composition",
                         &composition) &&
            width > 0 && start(&quiet, name, self) &&
            kr_composition_from_json(composition, &self->composition);
  self->width = width;
  ok = ok && self->kind->from_json(&quiet, json, self);
  return kr_pass_on_trouble(context, &quiet) && ok;
}
