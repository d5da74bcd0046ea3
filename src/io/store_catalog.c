/* The arrays in an HDF5 file that a user wrote. */
#include "io/store_file.h"

#include "data/schema.h"
#include "io/catalog.h"
#include "io/formats.h"

#include <stdlib.h>

typedef struct {
  kr_context *context;
  const kr_schema *schema;
  kr_catalog catalog;
} listing;

static void add_attribute(kr_catalog *catalog, hid_t object, const char *name, const char *path) {
  char *text = kr_hdf5_attribute_text(object, name);
  kr_catalog_add_text(catalog, path, text);
  free(text);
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
                    .is_whole = kr_hdf5_holds_values(dataset)};
  if (entry.dimensions < 1 || entry.dimensions > KR_MAX_DIMENSIONS) {
    char *text = kr_hdf5_dataset_text(dataset);
    kr_catalog_add_text(&self->catalog, path, text);
    kr_catalog_skip(&self->catalog, path, "not an array of numbers");
    free(text);
  } else if (lacks_filter(dataset)) {
    kr_catalog_skip(&self->catalog, path, "needs a filter such as lzf; use gzip");
  } else {
    char units[KR_MESSAGE_SIZE];
    snprintf(units, sizeof units, "%s units", path);
    add_attribute(&self->catalog, dataset, "units", units);
    for (int i = 0; i < entry.dimensions; i++)
      entry.shape[i] = shape[i] > INT64_MAX ? INT64_MAX : (int64_t)shape[i];
    kr_catalog_add(self->context, self->schema, &self->catalog, &entry);
  }
}

static void add_units(kr_catalog *catalog, hid_t group, const char *path) {
  for (const char *const *name = (const char *[]){"energy_unit", "length_unit", NULL}; *name;
       name++) {
    char key[KR_MESSAGE_SIZE];
    snprintf(key, sizeof key, "%s%s%s", path, *path ? "/" : "", *name);
    add_attribute(catalog, group, *name, key);
  }
}

static herr_t visit(hid_t file, const char *path, const H5L_info_t *link, void *user) {
  listing *self = user;
  hid_t object = link->type == H5L_TYPE_HARD ? H5Oopen(file, path, H5P_DEFAULT) : H5I_INVALID_HID;
  if (H5Iget_type(object) == H5I_DATASET)
    add_dataset(self, object, path);
  else if (H5Iget_type(object) == H5I_GROUP)
    add_units(&self->catalog, object, path);
  kr_hdf5_close(object);
  return self->context->status != KR_OK;
}

static bool read_rows(kr_context *context, void *store, const kr_entry *entry, int64_t first,
                      int64_t count, double *values) {
  return kr_store_read_rows(context, store, entry->path, KR_FLOAT64, first, count, values);
}

bool kr_read_user_store(kr_context *context, kr_store *store, kr_request request, kr_data *data) {
  listing self = {context, &data->schema, {.read = read_rows, .file = store, .can_seek = true}};
  add_units(&self.catalog, store->file, "");
  bool in_angstrom =
      kr_store_check(context, store, "the list of datasets",
                     H5Lvisit(store->file, H5_INDEX_NAME, H5_ITER_INC, visit, &self) >= 0) &&
      kr_catalog_read_parts(context, &self.catalog, request, data);
  kr_catalog_release(&self.catalog);
  return in_angstrom;
}
