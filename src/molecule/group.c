#include "molecule/group.h"

#include "base/comm.h"
#include "base/memory.h"
#include "data/composition.h"
#include "io/lines.h"

#include <ctype.h>
#include <string.h>

bool kr_group_has(const kr_permutations *group, const int32_t *images) {
  for (int64_t g = 0; g < group->count; g++)
    if (memcmp(group->images + g * group->atoms, images, (size_t)group->atoms * sizeof *images) ==
        0)
      return true;
  return false;
}

/* False also, without a failure, if the group has more than `most`. */
static bool generate(kr_context *context, kr_permutations generators, int64_t most,
                     kr_permutations *group) {
  int64_t atoms = generators.atoms;
  int32_t product[KR_MOST_ATOMS];
  for (int32_t i = 0; i < atoms; i++)
    product[i] = i;
  *group = (kr_permutations){.atoms = atoms};
  bool ok = kr_permutations_add(context, group, product);
  for (int64_t g = 0; ok && g < group->count; g++)
    for (int64_t h = 0; ok && h < generators.count; h++) {
      for (int64_t i = 0; i < atoms; i++)
        product[i] = generators.images[h * atoms + group->images[g * atoms + i]];
      if (!kr_group_has(group, product))
        ok = group->count < most && kr_permutations_add(context, group, product);
    }
  return ok;
}

bool kr_close_group(kr_context *context, kr_permutations *permutations) {
  kr_permutations generators = *permutations;
  bool ok = generate(context, generators, KR_LARGEST_GROUP, permutations) ||
            kr_fail(context, KR_ERROR_INPUT,
                    "the permutations of --symmetry generate a group of more than %d; give only "
                    "the exchanges that the data really make",
                    KR_LARGEST_GROUP);
  kr_free(generators.images);
  return ok;
}

bool kr_extend_group(kr_context *context, const double *numbers, const uint8_t *bonds,
                     kr_permutations *group) {
  kr_automorphisms found;
  kr_permutations *generators = &found.generators, larger = {};
  bool is_new = false, ok = kr_find_automorphisms(context, group->atoms, numbers, bonds, &found);
  for (int64_t g = 0; ok && g < generators->count; g++)
    is_new |= !kr_group_has(group, generators->images + g * group->atoms);
  for (int64_t g = 1; ok && is_new && g < group->count; g++)
    ok = kr_permutations_add(context, generators, group->images + g * group->atoms);
  ok = ok && (!is_new || generate(context, *generators, KR_LARGEST_CHOSEN_GROUP, &larger));
  kr_free(ok && is_new ? group->images : larger.images);
  *group = ok && is_new ? larger : *group;
  kr_free(generators->images);
  return ok;
}

bool kr_graph_group(kr_context *context, int64_t atoms, const double *numbers, const uint8_t *bonds,
                    kr_permutations *group) {
  double colours[KR_MOST_ATOMS], whole = 0;
  memcpy(colours, numbers, (size_t)atoms * sizeof *colours);
  kr_automorphisms found;
  while (kr_find_automorphisms(context, atoms, colours, bonds, &found) &&
         found.order > KR_LARGEST_CHOSEN_GROUP) {
    whole = whole != 0 ? whole : found.order;
    colours[found.least_moved] = -1 - (double)found.least_moved;
    kr_free(found.generators.images);
  }
  if (whole != 0)
    kr_warn(context,
            "the bond graph has %.6g symmetries; using a subgroup of %.0f (--symmetry FILE "
            "chooses another)",
            whole, found.order);
  *group = found.generators;
  return !context->status && kr_close_group(context, group);
}

static bool unpack_permutation(const json_t *entry, int64_t atoms, const double *numbers,
                               int32_t *images) {
  bool taken[KR_MOST_ATOMS] = {};
  if ((int64_t)json_array_size(entry) != atoms)
    return false;
  for (int64_t i = 0; i < atoms; i++) {
    json_int_t image = json_integer_value(json_array_get(entry, (size_t)i));
    if (image < 0 || image >= atoms || taken[image] || numbers[image] != numbers[i])
      return false;
    taken[images[i] = (int32_t)image] = true;
  }
  return true;
}

/* The whole numbers on a line, whatever stands between them, shifted so that the least is 0. */
static json_t *parse_line(kr_span line) {
  json_t *entry = json_array(), *value;
  json_int_t least = 1;
  for (const char *at = line.start; at < line.end && *at != '#'; at++) {
    json_int_t number = 0;
    if (!isdigit((unsigned char)*at))
      continue;
    for (; at < line.end && isdigit((unsigned char)*at); at++)
      number = kr_min(10 * number + (*at - '0'), 2L * KR_MOST_ATOMS);
    at--;
    least = kr_min(least, number);
    json_array_append_new(entry, json_integer(number));
  }
  size_t i;
  json_array_foreach(entry, i, value) {
    json_integer_set(value, json_integer_value(value) - least);
  }
  return entry;
}

static json_t *parse_file(kr_context *context, const char *path, int64_t atoms,
                          const double *numbers) {
  kr_schema schema = {.source = (char *)path, .place = "line"};
  kr_lines lines;
  kr_span line;
  json_t *entries = json_array();
  int32_t images[KR_MOST_ATOMS];
  if (kr_lines_open(context, &schema, &lines))
    while (!context->status && kr_lines_next(&lines, &line)) {
      json_t *entry = parse_line(line);
      if (unpack_permutation(entry, atoms, numbers, images) &&
          json_array_size(entries) < KR_LARGEST_GROUP)
        json_array_append(entries, entry);
      else if (json_array_size(entry))
        kr_lines_fail(&lines,
                      "expected one of at most %d permutations that name each of the %ld atoms "
                      "once and exchange only atoms of one element",
                      KR_LARGEST_GROUP, (long)atoms);
      json_decref(entry);
    }
  kr_lines_close(&lines);
  if (!json_array_size(entries))
    kr_fail(context, KR_ERROR_INPUT,
            "%s holds no permutation; --symmetry takes auto, none or such a file", path);
  return entries;
}

bool kr_read_group(kr_context *context, const char *path, int64_t atoms, const double *numbers,
                   kr_permutations *group) {
  json_t *entries = context->rank ? nullptr : parse_file(context, path, atoms, numbers);
  if (kr_broadcast_json(context, &entries, 0) &&
      kr_group_from_json(context, entries, atoms, numbers, group))
    kr_close_group(context, group);
  json_decref(entries);
  return kr_agree(context);
}

json_t *kr_group_to_json(const kr_permutations *group) {
  json_t *entries = json_array();
  for (int64_t g = 0; g < group->count; g++) {
    json_t *entry = json_array();
    for (int64_t i = 0; i < group->atoms; i++)
      json_array_append_new(entry, json_integer(group->images[g * group->atoms + i]));
    json_array_append_new(entries, entry);
  }
  return entries;
}

bool kr_group_from_json(kr_context *context, const json_t *json, int64_t atoms,
                        const double *numbers, kr_permutations *group) {
  int32_t images[KR_MOST_ATOMS];
  *group = (kr_permutations){.atoms = atoms};
  bool ok = json_array_size(json) > 0 && json_array_size(json) <= KR_LARGEST_GROUP;
  for (size_t g = 0; ok && g < json_array_size(json); g++)
    ok = unpack_permutation(json_array_get(json, g), atoms, numbers, images) &&
         kr_permutations_add(context, group, images);
  return ok;
}
