/* Numeric datasets, moved by runs of rows. */
#include "io/store_file.h"

#include "base/comm.h"
#include "base/memory.h"
#include "data/spread.h"
#include "io/formats.h"

enum {
  VALUES_IN_A_CALL = 1 << 26 /* MPI-IO libraries fail on transfers of 2 GB */
};

static hid_t native_type(kr_element_type type) {
  return type == KR_FLOAT64 ? H5T_NATIVE_DOUBLE
         : type == KR_INT64 ? H5T_NATIVE_INT64
                            : H5T_NATIVE_FLOAT;
}

static double byte_count(hid_t type, hid_t space) {
  hsize_t shape[H5S_MAX_RANK];
  double bytes = (double)H5Tget_size(type);
  for (int i = H5Sget_simple_extent_dims(space, shape, NULL); i > 0; i--)
    bytes *= (double)shape[i - 1];
  return bytes;
}

hid_t kr_store_new_dataset(kr_context *context, kr_store *store, const char *name, hid_t type,
                           hid_t space) {
  if (!kr_store_reserve(context, store, byte_count(type, space)))
    return H5I_INVALID_HID;
  hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
  H5Pset_obj_track_times(creation, false);
  hid_t dataset = H5Dcreate2(store->file, name, type, space, store->links, creation, H5P_DEFAULT);
  kr_hdf5_close(creation);
  kr_store_check(context, store, name, dataset >= 0);
  return dataset;
}

bool kr_store_define(kr_context *context, kr_store *store, const char *name, kr_element_type type,
                     int64_t rows, int64_t columns) {
  hid_t space = H5Screate_simple(columns ? 2 : 1, (hsize_t[]){rows, columns}, NULL);
  kr_hdf5_close(kr_store_new_dataset(context, store, name, native_type(type), space));
  kr_hdf5_close(space);
  return context->status == KR_OK;
}

bool kr_hdf5_holds_values(hid_t dataset) {
  hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
  hid_t creation = H5Dget_create_plist(dataset), file = H5Iget_file_id(dataset);
  hsize_t file_size = 0, stored = H5Dget_storage_size(dataset);
  bool holds = H5Fget_filesize(file, &file_size) >= 0 && stored <= file_size &&
               (double)stored * (H5Pget_nfilters(creation) > 0 ? KR_BEST_COMPRESSION : 1) >=
                   byte_count(type, space);
  kr_hdf5_close(file);
  kr_hdf5_close(creation);
  kr_hdf5_close(space);
  kr_hdf5_close(type);
  return holds;
}

int kr_hdf5_numeric_shape(hid_t dataset, hsize_t *shape) {
  hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
  H5T_class_t kind = H5Tget_class(type);
  bool numeric = kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM;
  int dimensions = numeric ? H5Sget_simple_extent_dims(space, shape, NULL) : -1;
  kr_hdf5_close(space);
  kr_hdf5_close(type);
  return dimensions;
}

bool kr_store_shape(kr_context *context, kr_store *store, const char *name, int64_t *rows,
                    int64_t *columns) {
  hid_t dataset = H5Dopen2(store->file, name, H5P_DEFAULT);
  hsize_t shape[H5S_MAX_RANK] = {0};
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
  return contiguous ? store->collective : H5P_DEFAULT;
}

static bool move_rows(kr_context *context, kr_store *store, const char *name, kr_element_type type,
                      int64_t first, int64_t count, bool writing, char *values) {
  hid_t dataset = H5Dopen2(store->file, name, H5P_DEFAULT), in_file = H5Dget_space(dataset);
  hsize_t shape[H5S_MAX_RANK], start[H5S_MAX_RANK] = {0};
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
    hid_t in_memory = H5Screate_simple(dimensions, shape, NULL);
    double nothing;
    void *run = shape[0] ? values + (type == KR_FLOAT32 ? 4 : 8) * done * width : (void *)&nothing;
    if (shape[0]) {
      H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, shape, NULL);
    } else {
      H5Sselect_none(in_file);
      H5Sselect_none(in_memory);
    }
    hid_t transfer = transfer_properties(store, dataset);
    herr_t status = writing
                        ? H5Dwrite(dataset, native_type(type), in_memory, in_file, transfer, run)
                        : H5Dread(dataset, native_type(type), in_memory, in_file, transfer, run);
    kr_hdf5_close(in_memory);
    ok = kr_store_check(context, store, name, status >= 0);
  }
  kr_hdf5_close(in_file);
  kr_hdf5_close(dataset);
  return ok;
}

bool kr_store_write_rows(kr_context *context, kr_store *store, const char *name,
                         kr_element_type type, int64_t first, int64_t count, const void *values) {
  return move_rows(context, store, name, type, first, count, true, (char *)values);
}

bool kr_store_read_rows(kr_context *context, kr_store *store, const char *name,
                        kr_element_type type, int64_t first, int64_t count, void *values) {
  return move_rows(context, store, name, type, first, count, false, values);
}

bool kr_store_write_whole(kr_context *context, kr_store *store, const char *name,
                          kr_element_type type, int64_t rows, int64_t columns, const void *values) {
  int64_t first = kr_share_start(rows, context->rank, context->ranks);
  int64_t end = kr_share_start(rows, context->rank + 1, context->ranks);
  return kr_store_define(context, store, name, type, rows, columns) &&
         kr_store_write_rows(context, store, name, type, first, end - first,
                             (const int64_t *)values + first * kr_max(columns, 1));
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
