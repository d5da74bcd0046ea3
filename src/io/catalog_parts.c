/* Files with several sets of samples: a group for each formula, or a training and a test set. */
#include "base/memory.h"
#include "data/join.h"
#include "data/names.h"
#include "data/schema.h"
#include "io/catalog.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* With the last slash. */
static size_t group_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (size_t)(slash + 1 - path) : 0;
}

static void copy_text(const kr_catalog *from, const char *path, kr_catalog *to) {
  kr_catalog_add_text(to, path, json_string_value(json_object_get(from->texts, path)));
}

/* The entries around `inside` whose paths start as its own does, for `length` bytes. It borrows
 * them; release only its texts. */
static kr_catalog part_of(const kr_catalog *whole, const kr_entry *inside, size_t length) {
  kr_catalog part = *whole;
  const kr_entry *first = inside, *end = inside;
  while (first > whole->entries && strncmp(first[-1].path, inside->path, length) == 0)
    first--;
  while (end < whole->entries + whole->count && strncmp(end->path, inside->path, length) == 0)
    end++;
  part.entries = (kr_entry *)first;
  part.count = end - first;
  part.texts = nullptr;
  static const char *const names[] = {"energy_unit", "e_unit", "length_unit", "r_unit"};
  for (int i = 0; i < KR_COUNT(names); i++)
    for (size_t used = 0; used <= length; used++) {
      char path[KR_MESSAGE_SIZE];
      if (used && inside->path[used - 1] != '/')
        continue;
      snprintf(path, sizeof path, "%.*s%s", (int)used, inside->path, names[i]);
      copy_text(whole, path, &part);
    }
  for (const kr_entry *entry = first; entry < end; entry++) {
    char units[KR_MESSAGE_SIZE];
    snprintf(units, sizeof units, "%s units", entry->path);
    copy_text(whole, units, &part);
  }
  return part;
}

static const kr_entry *find_entry(const kr_catalog *catalog, const char *name, bool as_group) {
  size_t length = strlen(name);
  for (const kr_entry *entry = catalog->entries; entry < catalog->entries + catalog->count; entry++)
    if (strncmp(entry->path, name, length) == 0 && entry->path[length] == (as_group ? '/' : 0))
      return entry;
  return nullptr;
}

/* Whether a word in the names of its groups says so, as in qm9_train or test1. */
static bool is_in_split(const char *path) {
  static const char *const splits[] = {"train", "training",   "test", "testing",
                                       "valid", "validation", nullptr};
  for (const char *start = path, *end = path + group_length(path); path < end; path++) {
    char word[16];
    size_t length = strcspn(path, "/_-. 0123456789");
    snprintf(word, sizeof word, "%.*s", (int)length, path);
    bool is_alone = path[length] == '/' && (path == start || path[-1] == '/'); /* not ala-val */
    if (kr_is_one_of(word, splits) || (is_alone && strcasecmp(word, "val") == 0))
      return true;
    path += length;
  }
  return false;
}

/* Never a training set with its test set. */
static bool has_groups_to_join(const kr_catalog *catalog, size_t chosen_length) {
  int64_t count = 0;
  for (const kr_entry *entry = catalog->entries; entry < catalog->entries + catalog->count; entry++)
    if (kr_entry_holds_positions(entry)) {
      if (!group_length(entry->path) || is_in_split(entry->path + chosen_length))
        return false;
      count++;
    }
  return count > 1;
}

static void join_groups(kr_context *context, const kr_catalog *catalog, kr_request request,
                        kr_data *data) {
  kr_joiner joiner = {.whole = data};
  for (const kr_entry *entry = catalog->entries; entry < catalog->entries + catalog->count &&
                                                 joiner.total < request.limit && !context->status;
       entry++) {
    if (!kr_entry_holds_positions(entry))
      continue;
    size_t length = group_length(entry->path);
    char title[KR_MESSAGE_SIZE];
    snprintf(title, sizeof title, "%s:%.*s", request.file, (int)length - 1, entry->path);
    kr_progress(context, "reading", (double)(entry - catalog->entries) / (double)catalog->count);
    kr_catalog group = part_of(catalog, entry, length);
    group.is_group = true;
    group.skipped = nullptr; /* that list is of all the groups */
    kr_data *part = kr_data_start(context, title, request.options);
    if (part) {
      kr_catalog_read(context, &group, request.limit - joiner.total, part);
      kr_data_finish(context, &part, false);
    }
    kr_join_part(context, &joiner, &part);
    json_decref(group.texts);
    entry = group.entries + group.count - 1;
  }
  kr_progress(context, "reading", 1);
  if (!context->status)
    kr_note(context, "%s: %ld groups are joined", request.file,
            (long)kr_name_count(data->schema.parts));
  kr_join_end(context, &joiner);
}

static bool is_ann_benchmark(const kr_catalog *catalog) {
  const kr_entry *train = find_entry(catalog, "train", false),
                 *test = find_entry(catalog, "test", false);
  return train && test && train->dimensions == 2 && test->dimensions == 2 &&
         train->shape[1] == test->shape[1];
}

/* A cell that is not read would leave crystals as molecules, and a `pbc` the reverse. */
static void check_cells(kr_context *context, const kr_catalog *whole, const kr_catalog *chosen,
                        bool joins, const kr_schema *schema) {
  const kr_entry *positions = chosen->entries, *end = chosen->entries + chosen->count;
  while (positions < end && !kr_entry_holds_positions(positions))
    positions++;
  if (positions == end)
    return;
  const char *path;
  json_t *reason;
  json_object_foreach(whole->skipped, path, reason) {
    if (strcasecmp(path + group_length(path), "pbc") == 0)
      kr_fail_in(context, schema, 0, "'%s' cannot be read (%s); save it as three Booleans", path,
                 json_string_value(reason));
  }
  for (const kr_entry *entry = whole->entries; entry < whole->entries + whole->count; entry++) {
    size_t length = group_length(entry->path);
    if ((joins || entry < chosen->entries || entry >= end) &&
        length < group_length(positions->path) &&
        strncmp(entry->path, positions->path, length) == 0 && kr_entry_holds_cells(entry))
      kr_fail_in(context, schema, 0,
                 "'%s' lies outside the group of '%s'; save a cell beside each group's positions",
                 entry->path, positions->path);
  }
}

bool kr_catalog_read_parts(kr_context *context, const kr_catalog *catalog, kr_request request,
                           kr_data *data) {
  if (!request.part && is_ann_benchmark(catalog)) {
    request.part = "train";
    kr_note(context, "reading 'train' of %s; %s:test is the other matrix", request.file,
            request.file);
  }
  const kr_entry *array = request.part ? find_entry(catalog, request.part, false) : nullptr;
  const kr_entry *inside =
      request.part && !array ? find_entry(catalog, request.part, true) : nullptr;
  kr_catalog chosen = inside ? part_of(catalog, inside, strlen(request.part) + 1)
                      : array && is_ann_benchmark(catalog)
                          ? part_of(catalog, array, strlen(array->path) + 1)
                          : *catalog;
  chosen.features = array ? array->path : nullptr;
  chosen.holds_labels = request.holds_labels;
  const char *reason =
      request.part ? json_string_value(json_object_get(catalog->skipped, request.part)) : nullptr;
  if (reason)
    kr_fail_in(context, &data->schema, 0, "'%s' cannot be read: %s", request.part, reason);
  if (request.part && !array && !inside)
    kr_fail_in(context, &data->schema, 0, "the file has no group or array of numbers '%s'",
               request.part);
  bool joins =
      kr_agree(context) && !array && has_groups_to_join(&chosen, inside ? strlen(request.part) : 0);
  check_cells(context, catalog, &chosen, joins, &data->schema);
  kr_catalog described = chosen;
  described.texts = catalog->texts;
  char prefix[KR_MESSAGE_SIZE];
  snprintf(prefix, sizeof prefix, "%s%s", inside ? request.part : "", inside ? "/" : "");
  if (!array || !request.holds_labels)
    kr_check_skipped(context, &described, prefix, joins, request.options, &data->schema);
  if (kr_agree(context) && joins)
    join_groups(context, &chosen, request, data);
  else
    kr_catalog_read(context, &chosen, request.limit, data);
  if (chosen.texts != catalog->texts)
    json_decref(chosen.texts);
  return joins;
}
