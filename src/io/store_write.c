/* Writing HDF5 files.
 *
 * HDF5 cannot recover from a write that fails: it hangs on several ranks, and crashes on one. So it
 * only lays the file out, on rank 0 and in a sparse file in memory. Each rank writes its own rows
 * to their places in the output, and at the end rank 0 copies what HDF5 has put between them. */
#include "io/store_file.h"

#include "base/comm.h"
#include "base/memory.h"
#include "data/sharded.h"
#include "io/replace.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* More than the headers and indices that one new object adds to a file. */
enum { METADATA_ROOM = 16 << 10 };

/* Collective. */
static bool check(kr_context *context, const kr_store *store, const char *name, bool ok) {
  if (!ok)
    kr_fail(context, KR_ERROR_OUTPUT,
            "cannot write %s: HDF5 failed to lay out %s; is memory short?", store->output.path,
            name);
  return kr_agree(context);
}

/* Collective. Grows the output before the layout grows, which a limit on file sizes holds for too.
 */
static bool make_room(kr_store *store, double bytes) {
  hsize_t size = 0;
  if (store->file > 0) {
    KR_LOCK_BLOCK;
    H5Fget_filesize(store->file, &size);
  }
  double needed = (double)size + bytes + METADATA_ROOM;
  return kr_output_resize(&store->output, needed < 0x1p62 ? (int64_t)needed : INT64_MAX);
}

static hid_t string_type(size_t size) {
  hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, size);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

/* Creates it, unless it is there. */
static bool set_attribute(hid_t object, const char *name, hid_t type, const void *value) {
  hid_t space = H5Screate(H5S_SCALAR);
  hid_t attribute = H5Aexists(object, name) > 0
                        ? H5Aopen(object, name, H5P_DEFAULT)
                        : H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
  bool ok = H5Awrite(attribute, type, value) >= 0;
  kr_hdf5_close(attribute);
  kr_hdf5_close(space);
  return ok;
}

/* h5py gives a string of variable length as a str, and one of fixed length as bytes. */
static bool set_text(hid_t file, const char *name, const char *text, bool is_variable) {
  KR_LOCK_BLOCK;
  hid_t type = string_type(is_variable ? H5T_VARIABLE : strlen(text) + 1);
  bool ok = set_attribute(file, name, type, is_variable ? (const void *)&text : text);
  kr_hdf5_close(type);
  return ok;
}

static bool start_layout(kr_store *store, const char *kind, int version) {
  KR_LOCK_BLOCK;
  char path[32];
  store->layout = memfd_create("kernridge", MFD_CLOEXEC);
  snprintf(path, sizeof path, "/proc/self/fd/%d", store->layout);
  hid_t access = kr_hdf5_access(), creation = H5Pcreate(H5P_FILE_CREATE);
  H5Pset_fapl_stdio(access); /* the default driver looks for the file's name, and it has none */
  H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18); /* headers with checksums */
  H5Pset_obj_track_times(creation, false);
  store->file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
  kr_hdf5_close(creation);
  kr_hdf5_close(access);
  return set_text(store->file, "kernridge", kind, true) &&
         (kr_is_results_kind(kind) || set_text(store->file, KR_GUARDED_KIND, kind, false)) &&
         set_attribute(store->file, "format_version", H5T_NATIVE_INT, &version);
}

bool kr_store_create(kr_context *context, const char *path, const char *kind, int version,
                     kr_store **store) {
  return kr_store_keep_if(
      kr_store_allocate(context, path, store) &&
          kr_output_start(context, path, kind, &(*store)->output) && make_room(*store, 0) &&
          check(context, *store, "the file", context->rank || start_layout(*store, kind, version)),
      store);
}

bool kr_store_write_text(kr_context *context, kr_store *store, const char *name, const char *text) {
  return make_room(store, 0) &&
         check(context, store, name, context->rank || set_text(store->file, name, text, true));
}

/* Without the time of its making, so that one result gives one file. */
static void add_group_of(hid_t file, const char *name) {
  char group[256];
  snprintf(group, sizeof group, "%.*s", (int)strcspn(name, "/"), name);
  if (!strchr(name, '/') || H5Lexists(file, group, H5P_DEFAULT) > 0)
    return;
  hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
  H5Pset_obj_track_times(creation, false);
  kr_hdf5_close(H5Gcreate2(file, group, H5P_DEFAULT, creation, H5P_DEFAULT));
  kr_hdf5_close(creation);
}

/* A contiguous dataset of `size` bytes; without a shape, one string. Returns where its values go,
 * or -1. */
static int64_t lay_out(hid_t file, const char *name, kr_element_type numbers, const hsize_t *shape,
                       int64_t size) {
  KR_LOCK_BLOCK;
  hid_t type = shape ? H5Tcopy(kr_hdf5_type(numbers)) : string_type((size_t)size);
  hid_t space = shape ? H5Screate_simple(shape[1] ? 2 : 1, shape, nullptr) : H5Screate(H5S_SCALAR);
  hid_t links = H5Pcreate(H5P_LINK_CREATE), creation = H5Pcreate(H5P_DATASET_CREATE);
  add_group_of(file, name);
  H5Pset_char_encoding(links, H5T_CSET_UTF8);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
  H5Pset_obj_track_times(creation, false);
  hid_t dataset = H5Dcreate2(file, name, type, space, links, creation, H5P_DEFAULT);
  int64_t offset = !set_attribute(dataset, KR_CHECKSUM, H5T_NATIVE_UINT32, &(uint32_t){0}) ? -1
                   : size ? (int64_t)H5Dget_offset(dataset)
                          : 0;
  for (const hid_t *id = (hid_t[]){dataset, creation, links, space, type, 0}; *id; id++)
    kr_hdf5_close(*id);
  return offset;
}

/* Collective. The arguments from `numbers` on are those of lay_out. */
static bool add_array(kr_context *context, kr_store *store, const char *name, int64_t rows,
                      int64_t row_size, kr_element_type numbers, const hsize_t *shape) {
  store->arrays = kr_grow(context, store->arrays, store->array_count + 1, sizeof *store->arrays);
  if (!make_room(store, (double)rows * (double)row_size) || !store->arrays)
    return false;
  kr_placed_array *array = &store->arrays[store->array_count++];
  *array = (kr_placed_array){.row_size = row_size, .rows = rows};
  snprintf(array->name, sizeof array->name, "%s", name);
  array->offset = kr_largest(
      context, context->rank ? -1 : lay_out(store->file, name, numbers, shape, rows * row_size));
  return check(context, store, name, array->offset >= 0);
}

bool kr_store_define(kr_context *context, kr_store *store, const char *name, kr_element_type type,
                     int64_t rows, int64_t columns) {
  return add_array(context, store, name, rows, kr_max(columns, 1) * kr_element_bytes(type), type,
                   (hsize_t[]){rows, columns});
}

bool kr_store_write_rows(kr_context *context, kr_store *store, const char *name, int64_t first,
                         int64_t count, const void *values) {
  kr_placed_array *array = store->arrays + store->array_count - 1;
  while (strcmp(array->name, name) != 0)
    array--;
  int64_t size = count * array->row_size;
  if (size && kr_output_write(&store->output, array->offset + first * array->row_size, values,
                              (size_t)size))
    array->checksum ^=
        kr_checksum_part(values, size, (array->rows - first - count) * array->row_size);
  return kr_agree(context);
}

bool kr_store_write_whole(kr_context *context, kr_store *store, const char *name,
                          kr_element_type type, int64_t rows, int64_t columns, const void *values) {
  int64_t first = kr_share_start(rows, context->rank, context->ranks);
  int64_t end = kr_share_start(rows, context->rank + 1, context->ranks);
  return kr_store_define(context, store, name, type, rows, columns) &&
         kr_store_write_rows(context, store, name, first, end - first,
                             (const int64_t *)values + first * kr_max(columns, 1));
}

bool kr_store_write_json(kr_context *context, kr_store *store, const char *name,
                         const json_t *value) {
  char *text = context->rank == 0 ? json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT) : nullptr;
  int64_t size = kr_largest(context, text ? (int64_t)strlen(text) + 1 : 0);
  bool ok = check(context, store, name, size > 0) &&
            add_array(context, store, name, 1, size, KR_INT64, nullptr) &&
            kr_store_write_rows(context, store, name, 0, text != nullptr, text);
  free(text);
  return ok;
}

static bool close_layout(kr_store *store) {
  KR_LOCK_BLOCK;
  bool ok = true;
  for (int64_t i = 0; ok && i < store->array_count; i++) {
    hid_t dataset = H5Dopen2(store->file, store->arrays[i].name, H5P_DEFAULT);
    ok = set_attribute(dataset, KR_CHECKSUM, H5T_NATIVE_UINT32, &store->arrays[i].checksum);
    kr_hdf5_close(dataset);
  }
  ok &= H5Fclose(store->file) >= 0;
  store->file = H5I_INVALID_HID;
  return ok;
}

static int compare_offsets(const void *left, const void *right) {
  int64_t a = ((const kr_placed_array *)left)->offset, b = ((const kr_placed_array *)right)->offset;
  return (a > b) - (a < b);
}

static bool copy_range(kr_store *store, int64_t start, int64_t end) {
  char bytes[16 << 10];
  for (int64_t size; (size = kr_min(end - start, sizeof bytes)) > 0; start += size)
    if (pread(store->layout, bytes, (size_t)size, start) != size ||
        !kr_output_write(&store->output, start, bytes, (size_t)size))
      return false;
  return true;
}

/* All of the layout but the arrays' values. */
static bool copy_layout(kr_store *store, int64_t size) {
  int64_t done = 0;
  if (store->array_count)
    qsort(store->arrays, (size_t)store->array_count, sizeof *store->arrays, compare_offsets);
  for (int64_t i = 0; i < store->array_count; i++) {
    const kr_placed_array *array = &store->arrays[i];
    if (!copy_range(store, done, array->offset))
      return false;
    done = array->offset + array->rows * array->row_size;
  }
  return copy_range(store, done, size);
}

bool kr_store_commit(kr_context *context, kr_store *store) {
  for (int64_t i = 0; i < store->array_count; i++)
    store->arrays[i].checksum = (uint32_t)kr_xor(context, store->arrays[i].checksum);
  int64_t size = context->rank == 0 && close_layout(store) ? lseek(store->layout, 0, SEEK_END) : 0;
  return check(context, store, "the file", context->rank || size > 0) &&
         kr_output_resize(&store->output, size) &&
         check(context, store, "the file", context->rank || copy_layout(store, size)) &&
         kr_output_commit(&store->output);
}
