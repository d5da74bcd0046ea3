/* Opening and closing HDF5 files. */
#include "io/store_file.h"

#include "base/comm.h"
#include "base/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

json_t *kr_hdf5_version(void) {
  KR_LOCK_BLOCK;
  unsigned major = 0, minor = 0, release = 0;
  H5get_libversion(&major, &minor, &release);
  return json_sprintf("%u.%u.%u", major, minor, release);
}

hid_t kr_hdf5_access(void) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); /* we give the messages */
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERS_MINOR == 10 && H5_VERSION_GE(1, 10, 7))
  H5Pset_file_locking(access, false, true);
#endif
  return access;
}

static bool has_hdf5_signature(const char *path) {
  struct stat file;
  if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
    return false;
  KR_LOCK_BLOCK;
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return H5Fis_hdf5(path) > 0;
}

bool kr_is_hdf5(kr_context *context, const char *path) {
  return kr_largest(context, context->rank == 0 && has_hdf5_signature(path));
}

bool kr_store_check(kr_context *context, const kr_store *store, const char *name, bool ok) {
  if (!ok)
    kr_fail(context, KR_ERROR_INPUT,
            "%s: cannot read %s: the file is truncated or damaged; copy or write it again",
            store->output.path, name);
  return kr_agree(context);
}

bool kr_store_allocate(kr_context *context, const char *path, kr_store **store) {
  kr_store *self = *store = kr_allocate(context, 1, sizeof **store);
  if (self) {
    snprintf(self->output.path, sizeof self->output.path, "%s", path);
    self->verified = json_object();
  }
  return kr_agree(context) && self;
}

bool kr_store_keep_if(bool ok, kr_store **store) {
  if (!ok) {
    kr_store_close(*store);
    *store = nullptr;
  }
  return ok;
}

static bool open_file(const kr_context *context, bool with_mpi, kr_store *store) {
  KR_LOCK_BLOCK;
  kr_hdf5_close(store->file);
  hid_t access = kr_hdf5_access();
  if (with_mpi) {
    H5Pset_fapl_mpio(access, context->comm, MPI_INFO_NULL);
    store->transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_dxpl_mpio(store->transfer, H5FD_MPIO_COLLECTIVE);
  }
  store->file = H5Fopen(store->output.path, H5F_ACC_RDONLY, access);
  kr_hdf5_close(access);
  return store->file >= 0;
}

static bool read_kind(kr_context *context, kr_store *store) {
  KR_LOCK_BLOCK;
  htri_t is_guarded = H5Aexists(store->file, KR_GUARDED_KIND);
  char *kind = is_guarded < 0 ? nullptr
                              : kr_hdf5_attribute_text(context, store->file,
                                                       is_guarded ? KR_GUARDED_KIND : "kernridge");
  snprintf(store->kind, sizeof store->kind, "%s", kind ? kind : "");
  kr_free(kind);
  kr_hdf5_attribute_number(store->file, "format_version", H5T_NATIVE_INT, &store->version);
  return is_guarded >= 0;
}

static bool open_on_all_ranks(kr_context *context, kr_store *store) {
  const char *header = "the HDF5 header";
  if (!kr_store_check(context, store, header,
                      context->rank ||
                          (open_file(context, false, store) && read_kind(context, store))))
    return false;
  kr_broadcast(context, store->kind, sizeof store->kind, 0);
  kr_broadcast(context, &store->version, sizeof store->version, 0);
  /* MPI-IO cannot read the virtual datasets that a user's file may have. And ROMIO takes what is
   * before a colon for the name of a file system. */
  bool with_mpi = *store->kind && !strchr(store->output.path, ':');
  return context->ranks == 1 ||
         kr_store_check(context, store, header, open_file(context, with_mpi, store));
}

bool kr_store_open(kr_context *context, const char *path, kr_store **store) {
  if (access(path, R_OK) != 0)
    kr_fail(context, KR_ERROR_INPUT, "cannot read %s: %s", path, strerror(errno));
  if (!kr_is_hdf5(context, path))
    kr_fail(context, KR_ERROR_INPUT, "%s is not an HDF5 file, as a kernridge model is", path);
  return kr_store_keep_if(
      kr_store_allocate(context, path, store) && open_on_all_ranks(context, *store), store);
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
  kr_output_discard(&store->output);
  KR_LOCK_BLOCK;
  kr_hdf5_close(store->file);
  kr_hdf5_close(store->transfer);
  if (store->layout > 0)
    close(store->layout);
  json_decref(store->verified);
  kr_free(store->arrays);
  kr_free(store);
}
