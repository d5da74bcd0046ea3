/* The arrays in an HDF5 file that a user wrote. */
#define H5_USE_110_API
#include "io/store_file.h"

#include "base/memory.h"
#include "base/random.h"
#include "data/schema.h"
#include "io/catalog.h"
#include "io/formats.h"

#include <string.h>
#include <sys/stat.h>

enum { DEEPEST_GROUP = 64 };

typedef struct {
  kr_context *context;
  const kr_schema *schema;
  const char *part; /* that is asked for, or NULL */
  kr_catalog catalog;
  json_t *groups; /* the identities of those that are listed */
} listing;

/* A group that is being listed. */
typedef struct level {
  listing *whole;
  const char *path; /* with a last slash, or empty */
  const struct level *parent;
  uint64_t identity;
  int depth;
} level;

/* The same for an object by whatever links it is reached. */
static uint64_t identity_of(hid_t object) {
  char name[PATH_MAX] = "";
  struct stat file = {};
  H5O_info_t info = {};
  H5Fget_name(object, name, sizeof name);
  stat(name, &file);
  H5Oget_info2(object, &info, H5O_INFO_BASIC);
  return kr_hash(kr_hash(file.st_dev, file.st_ino), info.addr);
}

static void add_attribute(listing *self, hid_t object, const char *name, const char *path) {
  char *text = kr_hdf5_attribute_text(self->context, object, name);
  kr_catalog_add_text(&self->catalog, path, text);
  kr_free(text);
}

static bool lacks_filter(hid_t dataset) {
  hid_t creation = H5Dget_create_plist(dataset);
  bool lacks = H5Pall_filters_avail(creation) <= 0;
  kr_hdf5_close(creation);
  return lacks;
}

static void add_dataset(listing *self, hid_t dataset, const char *path) {
  hsize_t shape[H5S_MAX_RANK];
  kr_entry entry = {.path = (char *)path,
                    .dimensions = kr_hdf5_numeric_shape(dataset, shape),
                    .is_whole = kr_hdf5_holds_values(dataset),
                    .identity = identity_of(dataset)};
  if (entry.dimensions < 1 || entry.dimensions > KR_MAX_DIMENSIONS) {
    char *text = kr_hdf5_dataset_text(self->context, dataset);
    kr_catalog_add_text(&self->catalog, path, text);
    kr_catalog_skip(&self->catalog, path, KR_NOT_NUMBERS);
    kr_free(text);
  } else if (lacks_filter(dataset)) {
    kr_catalog_skip(&self->catalog, path, "it needs a filter such as lzf; use gzip");
  } else {
    char units[KR_MESSAGE_SIZE + 8];
    snprintf(units, sizeof units, "%s units", path);
    add_attribute(self, dataset, "units", units);
    for (int i = 0; i < entry.dimensions; i++)
      entry.shape[i] = shape[i] > INT64_MAX ? INT64_MAX : (int64_t)shape[i];
    kr_catalog_add(self->context, self->schema, &self->catalog, &entry);
  }
}

static void add_units(listing *self, hid_t group, const char *path) {
  for (const char *const *name = (const char *[]){"energy_unit", "length_unit", nullptr}; *name;
       name++) {
    char key[KR_MESSAGE_SIZE];
    snprintf(key, sizeof key, "%s%s", path, *name);
    add_attribute(self, group, *name, key);
  }
}

/* A group with several names is listed under one, lest its samples count twice: the name that is
 * asked for, or else the first. */
static bool is_to_be_listed(const level *group) {
  listing *self = group->whole;
  char key[24], part[KR_MESSAGE_SIZE];
  for (const level *above = group->parent; above; above = above->parent)
    if (above->identity == group->identity)
      return false;
  snprintf(part, sizeof part, "%s/", self->part ? self->part : "");
  size_t shared = strlen(part) < strlen(group->path) ? strlen(part) : strlen(group->path);
  bool is_asked_for = self->part && strncmp(part, group->path, shared) == 0;
  snprintf(key, sizeof key, "%d %llx", is_asked_for, (unsigned long long)group->identity);
  bool is_new = !json_object_get(self->groups, key);
  json_object_set_new(self->groups, key, json_true());
  return is_new && group->depth < DEEPEST_GROUP;
}

static herr_t visit(hid_t group, const char *name, const H5L_info_t *link, void *user);

static bool list_group(hid_t group, const level *self) {
  add_units(self->whole, group, self->path);
  return H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, visit, (void *)self) >= 0;
}

static herr_t visit(hid_t group, const char *name, const H5L_info_t *link, void *user) {
  const level *here = user;
  listing *self = here->whole;
  char path[KR_MESSAGE_SIZE];
  hid_t object = H5Oopen(group, name, H5P_DEFAULT);
  H5I_type_t type = H5Iget_type(object);
  snprintf(path, sizeof path, "%s%s%s", here->path, name, type == H5I_GROUP ? "/" : "");
  bool ok = true;
  if (type == H5I_DATASET) {
    add_dataset(self, object, path);
  } else if (type == H5I_GROUP) {
    level inner = {self, path, here, identity_of(object), here->depth + 1};
    ok = !is_to_be_listed(&inner) || list_group(object, &inner);
  } else if (object < 0) {
    kr_catalog_skip(
        &self->catalog, path,
        link->type == H5L_TYPE_HARD
            ? "it is damaged, or too new for this HDF5; write it without libver='latest'"
            : KR_BROKEN_LINK);
  }
  kr_hdf5_close(object);
  return ok ? self->context->status != KR_OK : -1;
}

static bool list_file(hid_t file, listing *self) {
  KR_LOCK_BLOCK;
  return list_group(file, &(level){self, "", nullptr, identity_of(file), 0});
}

static bool read_rows(kr_context *context, void *store, const kr_entry *entry, int64_t first,
                      int64_t count, double *values) {
  return kr_store_read_rows(context, store, entry->path, KR_FLOAT64, first, count, values);
}

bool kr_read_user_store(kr_context *context, kr_store *store, kr_request request, kr_data *data) {
  listing self = {context,
                  &data->schema,
                  request.part,
                  {.read = read_rows, .file = store, .can_seek = true},
                  json_object()};
  bool in_angstrom =
      kr_store_check(context, store, "the list of datasets", list_file(store->file, &self)) &&
      kr_catalog_read_parts(context, &self.catalog, request, data);
  kr_catalog_release(&self.catalog);
  json_decref(self.groups);
  return in_angstrom;
}
