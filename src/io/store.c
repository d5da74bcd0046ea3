/* Opening, creating and closing HDF5 files. */
#include "io/store_file.h"

#include "base/comm.h"
#include "base/memory.h"
#include "io/read.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* More than the headers and indices that one new object adds to a file. */
enum { METADATA_ROOM = 16 << 10 };

static void silence_hdf5(void) {
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

json_t *kr_hdf5_version(void) {
  unsigned major = 0, minor = 0, release = 0;
  H5get_libversion(&major, &minor, &release);
  return json_sprintf("%u.%u.%u", major, minor, release);
}

bool kr_is_hdf5(kr_context *context, const char *path) {
  struct stat file;
  silence_hdf5();
  return kr_largest(context, context->rank == 0 && stat(path, &file) == 0 &&
                                 S_ISREG(file.st_mode) && H5Fis_hdf5(path) > 0);
}

bool kr_store_check(kr_context *context, const kr_store *store, const char *name, bool ok) {
  if (!ok && store->is_new)
    kr_fail(context, KR_ERROR_OUTPUT, "cannot write %s: HDF5 failed at %s; is the disk full?",
            store->output.path, name);
  else if (!ok)
    kr_fail(context, KR_ERROR_INPUT,
            "%s: cannot read %s: the file is truncated or damaged; copy or write it again",
            store->output.path, name);
  return kr_agree(context);
}

static bool allocate(kr_context *context, const char *path, kr_store **store) {
  silence_hdf5();
  kr_store *self = *store = kr_allocate(context, 1, sizeof **store);
  if (self) {
    snprintf(self->output.path, sizeof self->output.path, "%s", path);
    self->links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(self->links, true);
    H5Pset_char_encoding(self->links, H5T_CSET_UTF8);
    self->collective = H5Pcreate(H5P_DATASET_XFER);
    if (context->ranks > 1)
      H5Pset_dxpl_mpio(self->collective, H5FD_MPIO_COLLECTIVE);
  }
  return kr_agree(context) && self;
}

static bool open_file(kr_context *context, kr_store *store) {
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  if (context->ranks > 1)
    H5Pset_fapl_mpio(access, context->comm, MPI_INFO_NULL);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERS_MINOR == 10 && H5_VERSION_GE(1, 10, 7))
  H5Pset_file_locking(access, false, true); /* locks fail on some Lustre and NFS mounts */
#endif
  store->file = store->is_new
                    ? H5Fcreate(store->output.temporary, H5F_ACC_TRUNC, H5P_DEFAULT, access)
                    : H5Fopen(store->output.path, H5F_ACC_RDONLY, access);
  kr_hdf5_close(access);
  return kr_store_check(context, store, "the HDF5 header", store->file >= 0);
}

static bool keep_if(bool ok, kr_store **store) {
  if (!ok) {
    kr_store_close(*store);
    *store = NULL;
  }
  return ok;
}

bool kr_store_reserve(kr_context *context, kr_store *store, double bytes) {
  hsize_t size = 0;
  if (store->file > 0)
    H5Fget_filesize(store->file, &size);
  double needed = (double)size + bytes + METADATA_ROOM;
  return kr_output_reserve(context, &store->output, needed < 0x1p62 ? (int64_t)needed : INT64_MAX);
}

bool kr_store_create(kr_context *context, const char *path, const char *kind, int version,
                     kr_store **store) {
  if (!allocate(context, path, store))
    return keep_if(false, store);
  kr_store *self = *store;
  self->is_new = true;

  return keep_if(
      kr_output_start(context, path, &self->output) && kr_store_reserve(context, self, 0) &&
          open_file(context, self) && kr_store_write_text(context, self, "kernridge", kind) &&
          kr_store_write_attribute(context, self, "format_version", H5T_NATIVE_INT, &version),
      store);
}

bool kr_store_commit(kr_context *context, kr_store *store) {
  bool closed = H5Fclose(store->file) >= 0;
  store->file = H5I_INVALID_HID;
  kr_store_check(context, store, "the end", closed);
  return kr_output_commit(context, &store->output);
}

bool kr_store_commit_durably(kr_context *context, kr_store *store) {
  store->output.is_durable = true;
  return kr_store_check(context, store, "the end", H5Fflush(store->file, H5F_SCOPE_GLOBAL) >= 0) &&
         kr_store_commit(context, store);
}

static void read_kind(kr_store *store) {
  char *kind = kr_hdf5_attribute_text(store->file, "kernridge");
  snprintf(store->kind, sizeof store->kind, "%s", kind ? kind : "");
  free(kind);
  hid_t attribute = H5Aopen(store->file, "format_version", H5P_DEFAULT);
  hid_t space = H5Aget_space(attribute);
  if (H5Sget_simple_extent_npoints(space) == 1)
    H5Aread(attribute, H5T_NATIVE_INT, &store->version);
  kr_hdf5_close(space);
  kr_hdf5_close(attribute);
}

bool kr_store_open(kr_context *context, const char *path, kr_store **store) {
  if (access(path, R_OK) != 0)
    kr_fail(context, KR_ERROR_INPUT, "cannot read %s: %s", path, strerror(errno));
  if (!kr_is_hdf5(context, path))
    kr_fail(context, KR_ERROR_INPUT, "%s is not an HDF5 file, as a kernridge model is", path);
  bool ok = allocate(context, path, store) && open_file(context, *store);
  if (ok)
    read_kind(*store);
  return keep_if(ok, store);
}

const char *kr_store_kind(const kr_store *store) {
  return store->kind;
}

bool kr_store_require(kr_context *context, const kr_store *store, const char *kind, int version) {
  const char *path = store->output.path;
  if (strcmp(store->kind, kind) != 0)
    return kr_fail(context, KR_ERROR_INPUT,
                   "%s is not a kernridge %s file, but %s%s file; check the order of the arguments",
                   path, kind, *store->kind ? "a " : "another HDF5", store->kind);
  if (store->version > version)
    return kr_fail(context, KR_ERROR_INPUT,
                   "%s has format version %d, but this kernridge reads up to %d; use a newer one",
                   path, store->version, version);
  return kr_store_check(context, store, "format_version", store->version >= 1);
}

void kr_store_close(kr_store *store) {
  if (!store)
    return;
  kr_hdf5_close(store->file);
  kr_hdf5_close(store->links);
  kr_hdf5_close(store->collective);
  kr_output_discard(&store->output);
  kr_free(store);
}
