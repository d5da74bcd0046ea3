/* Strings, JSON and attributes in HDF5 files. */
#include "io/store_file.h"

#include "base/comm.h"

#include <stdlib.h>
#include <string.h>

static hid_t string_type(size_t size) {
  hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, size);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

static bool read_value(hid_t source, hid_t type, void *value) {
  if (H5Iget_type(source) == H5I_ATTR)
    return H5Aread(source, type, value) >= 0;
  return H5Dread(source, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, value) >= 0;
}

/* Closes the type and the space. */
static char *read_text(hid_t source, hid_t type, hid_t space) {
  char *text = NULL, *variable = NULL;
  if (H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1) {
    if (H5Tis_variable_str(type) > 0) {
      if (read_value(source, type, &variable) && variable)
        text = strdup(variable);
      H5free_memory(variable);
    } else if ((text = calloc(H5Tget_size(type) + 1, 1)) && !read_value(source, type, text)) {
      free(text);
      text = NULL;
    }
  }
  kr_hdf5_close(type);
  kr_hdf5_close(space);
  return text;
}

char *kr_hdf5_dataset_text(hid_t dataset) {
  if (!kr_hdf5_holds_values(dataset))
    return NULL;
  return read_text(dataset, H5Dget_type(dataset), H5Dget_space(dataset));
}

char *kr_hdf5_attribute_text(hid_t object, const char *name) {
  hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
  if (attribute < 0)
    return NULL;
  char *text = read_text(attribute, H5Aget_type(attribute), H5Aget_space(attribute));
  kr_hdf5_close(attribute);
  return text;
}

bool kr_store_write_attribute(kr_context *context, kr_store *store, const char *name, hid_t type,
                              const void *value) {
  if (!kr_store_reserve(context, store, 0))
    return false;
  hid_t space = H5Screate(H5S_SCALAR);
  hid_t attribute = H5Acreate2(store->file, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
  bool ok = H5Awrite(attribute, type, value) >= 0;
  kr_hdf5_close(attribute);
  kr_hdf5_close(space);
  return kr_store_check(context, store, name, ok);
}

bool kr_store_write_text(kr_context *context, kr_store *store, const char *name, const char *text) {
  hid_t type = string_type(H5T_VARIABLE);
  bool ok = kr_store_write_attribute(context, store, name, type, &text);
  kr_hdf5_close(type);
  return ok;
}

/* Rank 0's value is the one written. Its string has a fixed length, as parallel HDF5 demands. */
bool kr_store_write_json(kr_context *context, kr_store *store, const char *name,
                         const json_t *value) {
  char *text = context->rank == 0 ? json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT) : NULL;
  int64_t size = kr_largest(context, text ? (int64_t)strlen(text) + 1 : 0);
  if (!size)
    return kr_fail(context, KR_ERROR_MEMORY, "out of memory while writing %s", name);
  hid_t type = string_type((size_t)size), space = H5Screate(H5S_SCALAR);
  hid_t dataset = kr_store_new_dataset(context, store, name, type, space);
  bool ok = kr_store_check(context, store, name,
                           !text || H5Dwrite(dataset, type, space, space, H5P_DEFAULT, text) >= 0);
  kr_hdf5_close(dataset);
  kr_hdf5_close(space);
  kr_hdf5_close(type);
  free(text);
  return ok;
}

json_t *kr_store_read_json(kr_context *context, kr_store *store, const char *name) {
  hid_t dataset = H5Dopen2(store->file, name, H5P_DEFAULT);
  char *text = kr_hdf5_dataset_text(dataset);
  json_t *value = text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
  free(text);
  kr_hdf5_close(dataset);
  if (kr_store_check(context, store, name, value != NULL))
    return value;
  json_decref(value);
  return NULL;
}

json_t *kr_store_read_text(const kr_store *store, const char *name) {
  char *text = kr_hdf5_attribute_text(store->file, name);
  json_t *value = json_string(text);
  free(text);
  return value;
}
