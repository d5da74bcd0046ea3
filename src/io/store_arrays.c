/* Reading numeric datasets, by runs of rows. */
#include "io/store_file.h"

#include "base/comm.h"
#include "base/memory.h"

#include "io/formats.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum {
  VALUES_IN_A_CALL = 1 << 26 /* MPI-IO libraries fail on transfers of 2 GB */
};

static double byte_count(hid_t type, hid_t space) {
  hsize_t shape[H5S_MAX_RANK];
  double bytes = (double)H5Tget_size(type);
  for (int i = H5Sget_simple_extent_dims(space, shape, nullptr); i > 0; i--)
    bytes *= (double)shape[i - 1];
  return bytes;
}

static bool holds_values(hid_t dataset, int depth);

/* Where HDF5 looks for the source of a virtual dataset: by its path, beside the file that names it,
 * and then by its last name alone. */
static hid_t open_source(hid_t dataset, const char *source) {
  char own[PATH_MAX] = "", beside[2][2 * PATH_MAX];
  if (strcmp(source, ".") == 0)
    return H5Iget_file_id(dataset);
  H5Fget_name(dataset, own, sizeof own);
  const char *relative = *source == '/' ? basename(source) : source;
  snprintf(beside[0], sizeof beside[0], "%s", *source == '/' ? source : "");
  snprintf(beside[1], sizeof beside[1], "%.*s%s", (int)(basename(own) - own), own, relative);
  hid_t access = kr_hdf5_access(), file = H5I_INVALID_HID;
  for (const char *const *path = (const char *[]){beside[0], beside[1], relative, nullptr};
       *path && file < 0; path++)
    file = H5Fopen(*path, H5F_ACC_RDONLY, access);
  kr_hdf5_close(access);
  return file;
}

/* HDF5 silently gives the fill value for a source that is missing, and where none is mapped. */
static bool has_sources(hid_t dataset, hid_t creation, hid_t space, int depth) {
  enum { DEEPEST = 8 }; /* a source may be virtual itself, and may even be this dataset */
  size_t count = 0;
  hssize_t mapped = 0;
  bool ok = depth < DEEPEST && H5Pget_virtual_count(creation, &count) >= 0;
  for (size_t i = 0; ok && i < count; i++) {
    char file_name[PATH_MAX] = "", name[PATH_MAX] = "";
    H5Pget_virtual_filename(creation, i, file_name, sizeof file_name);
    H5Pget_virtual_dsetname(creation, i, name, sizeof name);
    hid_t file = open_source(dataset, file_name), source = H5Dopen2(file, name, H5P_DEFAULT);
    hid_t selection = H5Pget_virtual_vspace(creation, i);
    hssize_t points = H5Sget_select_npoints(selection);
    ok = source >= 0 && holds_values(source, depth + 1);
    mapped += points < 0 ? H5Sget_simple_extent_npoints(space) : points; /* it may be unlimited */
    kr_hdf5_close(selection);
    kr_hdf5_close(source);
    kr_hdf5_close(file);
  }
  return ok && mapped >= H5Sget_simple_extent_npoints(space);
}

/* The bytes in the plain files that hold a dataset's values. HDF5 reads zeros past their ends. */
static double external_bytes(hid_t creation) {
  double bytes = 0;
  for (int i = 0; i < H5Pget_external_count(creation); i++) {
    char name[PATH_MAX] = "";
    off_t offset = 0;
    hsize_t size = 0;
    struct stat file;
    H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &size);
    bytes += stat(name, &file) == 0 ? fmin((double)(file.st_size - offset), (double)size) : 0;
  }
  return bytes;
}

static bool holds_values(hid_t dataset, int depth) {
  hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
  hid_t creation = H5Dget_create_plist(dataset), file = H5Iget_file_id(dataset);
  hsize_t file_size = 0, stored = H5Dget_storage_size(dataset);
  bool holds;
  if (H5Pget_layout(creation) == H5D_VIRTUAL)
    holds = has_sources(dataset, creation, space, depth);
  else if (H5Pget_external_count(creation) > 0)
    holds = external_bytes(creation) >= byte_count(type, space);
  else
    holds = H5Fget_filesize(file, &file_size) >= 0 && stored <= file_size &&
            (double)stored * (H5Pget_nfilters(creation) > 0 ? KR_BEST_COMPRESSION : 1) >=
                byte_count(type, space);
  kr_hdf5_close(file);
  kr_hdf5_close(creation);
  kr_hdf5_close(space);
  kr_hdf5_close(type);
  return holds;
}

bool kr_hdf5_holds_values(hid_t dataset) {
  return holds_values(dataset, 0);
}

int kr_hdf5_numeric_shape(hid_t dataset, hsize_t *shape) {
  hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
  H5T_class_t kind = H5Tget_class(type);
  bool numeric = kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM;
  int dimensions = numeric ? H5Sget_simple_extent_dims(space, shape, nullptr) : -1;
  kr_hdf5_close(space);
  kr_hdf5_close(type);
  return dimensions;
}

bool kr_store_shape(kr_context *context, kr_store *store, const char *name, int64_t *rows,
                    int64_t *columns) {
  KR_LOCK_BLOCK;
  hid_t dataset = H5Dopen2(store->file, name, H5P_DEFAULT);
  hsize_t shape[H5S_MAX_RANK] = {};
  int dimensions = kr_hdf5_numeric_shape(dataset, shape);
  bool ok = (dimensions == 1 || (dimensions == 2 && shape[1] > 0 && shape[1] <= INT32_MAX)) &&
            kr_hdf5_holds_values(dataset);
  kr_hdf5_close(dataset);
  *rows = ok ? (int64_t)shape[0] : 0;
  *columns = ok ? (int64_t)shape[1] : 0;
  return kr_store_check(context, store, name, ok);
}

/* Collective reads of chunks have hung or crashed in several releases of HDF5. */
static hid_t transfer_properties(const kr_store *store, hid_t dataset) {
  hid_t creation = H5Dget_create_plist(dataset);
  bool contiguous = H5Pget_layout(creation) == H5D_CONTIGUOUS;
  kr_hdf5_close(creation);
  return contiguous ? store->transfer : H5P_DEFAULT;
}

bool kr_store_read_rows(kr_context *context, kr_store *store, const char *name,
                        kr_element_type type, int64_t first, int64_t count, void *values) {
  if (!kr_store_verify(context, store, name))
    return false;
  KR_LOCK_BLOCK;
  hid_t dataset = H5Dopen2(store->file, name, H5P_DEFAULT), in_file = H5Dget_space(dataset);
  hsize_t shape[H5S_MAX_RANK], start[H5S_MAX_RANK] = {};
  int dimensions = kr_hdf5_numeric_shape(dataset, shape);
  bool ok = kr_store_check(
      context, store, name,
      dimensions > 0 &&
          (!count || (first >= 0 && count > 0 && (hsize_t)first + (hsize_t)count <= shape[0])));
  int64_t width = 1;
  for (int i = 1; ok && i < dimensions; i++)
    width *= (int64_t)shape[i];
  int64_t step = kr_max(1, VALUES_IN_A_CALL / kr_max(1, width));
  int64_t most = ok && width ? kr_largest(context, count) : 0;
  for (int64_t done = 0; ok && done < most; done += step) {
    start[0] = (hsize_t)first + (hsize_t)done;
    shape[0] = (hsize_t)kr_max(0, kr_min(step, count - done));
    hid_t in_memory = H5Screate_simple(dimensions, shape, nullptr);
    double nothing;
    void *run =
        shape[0] ? (char *)values + kr_element_bytes(type) * done * width : (void *)&nothing;
    if (shape[0]) {
      H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, nullptr, shape, nullptr);
    } else {
      H5Sselect_none(in_file);
      H5Sselect_none(in_memory);
    }
    hid_t transfer = transfer_properties(store, dataset);
    herr_t status = H5Dread(dataset, kr_hdf5_type(type), in_memory, in_file, transfer, run);
    kr_hdf5_close(in_memory);
    ok = kr_store_check(context, store, name, status >= 0);
  }
  kr_hdf5_close(in_file);
  kr_hdf5_close(dataset);
  return ok;
}

bool kr_store_has_shape(kr_context *context, kr_store *store, const char *name, int64_t rows,
                        int64_t columns) {
  int64_t found_rows, found_columns;
  return kr_store_shape(context, store, name, &found_rows, &found_columns) &&
         kr_store_check(context, store, name, found_rows == rows && found_columns == columns);
}

bool kr_store_read_whole(kr_context *context, kr_store *store, const char *name,
                         kr_element_type type, int64_t rows, int64_t columns, void *values) {
  return kr_store_has_shape(context, store, name, rows, columns) &&
         kr_store_read_rows(context, store, name, type, 0, rows, values);
}
