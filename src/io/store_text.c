/* Reading strings, JSON and attributes from HDF5 files. */
#include "io/store_file.h"

#include "base/memory.h"

#include <string.h>

static bool read_value(hid_t source, hid_t type, void *value) {
  if (H5Iget_type(source) == H5I_ATTR)
    return H5Aread(source, type, value) >= 0;
  return H5Dread(source, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, value) >= 0;
}

/* Closes the type and the space. */
static char *read_text(kr_context *context, hid_t source, hid_t type, hid_t space) {
  char *text = nullptr, *variable = nullptr;
  if (H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1) {
    if (H5Tis_variable_str(type) > 0) {
      if (read_value(source, type, (void *)&variable) && variable &&
          (text = kr_allocate(context, (int64_t)strlen(variable) + 1, 1)))
        memcpy(text, variable, strlen(variable) + 1);
      H5free_memory(variable);
    } else if ((text = kr_allocate(context, (int64_t)H5Tget_size(type) + 1, 1)) &&
               !read_value(source, type, text)) {
      kr_free(text);
      text = nullptr;
    }
  }
  kr_hdf5_close(type);
  kr_hdf5_close(space);
  return text;
}

char *kr_hdf5_dataset_text(kr_context *context, hid_t dataset) {
  if (!kr_hdf5_holds_values(dataset))
    return nullptr;
  return read_text(context, dataset, H5Dget_type(dataset), H5Dget_space(dataset));
}

char *kr_hdf5_attribute_text(kr_context *context, hid_t object, const char *name) {
  hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
  if (attribute < 0)
    return nullptr;
  char *text = read_text(context, attribute, H5Aget_type(attribute), H5Aget_space(attribute));
  kr_hdf5_close(attribute);
  return text;
}

bool kr_hdf5_attribute_number(hid_t object, const char *name, hid_t type, void *value) {
  hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(attribute);
  bool ok = H5Sget_simple_extent_npoints(space) == 1 && read_value(attribute, type, value);
  kr_hdf5_close(space);
  kr_hdf5_close(attribute);
  return ok;
}

json_t *kr_store_read_json(kr_context *context, kr_store *store, const char *name) {
  if (!kr_store_verify(context, store, name))
    return nullptr;
  KR_LOCK_BLOCK;
  hid_t dataset = H5Dopen2(store->file, name, H5P_DEFAULT);
  char *text = kr_hdf5_dataset_text(context, dataset);
  json_t *value = text ? json_loads(text, JSON_DECODE_ANY, nullptr) : nullptr;
  kr_free(text);
  kr_hdf5_close(dataset);
  if (kr_store_check(context, store, name, value != nullptr))
    return value;
  json_decref(value);
  return nullptr;
}

json_t *kr_store_read_text(kr_context *context, const kr_store *store, const char *name) {
  KR_LOCK_BLOCK;
  char *text = kr_hdf5_attribute_text(context, store->file, name);
  json_t *value = json_string(text);
  kr_free(text);
  return value;
}
