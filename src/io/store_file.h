/* What the store's own source files share. HDF5 is called only under KR_LOCK_BLOCK. */
#pragma once

#include "base/process.h"
#include "io/output.h"
#include "io/store.h"

#include <hdf5.h>

/* The attribute of a dataset that has the CRC-32 of its bytes. */
#define KR_CHECKSUM "crc32"
/* The attribute `kernridge` once more, where HDF5's checksums cover it: a string of variable length
 * lies outside them, and damage to it can crash HDF5. */
#define KR_GUARDED_KIND "kernridge_kind"

/* An array of a new file. */
typedef struct {
  char name[256];
  int64_t offset, row_size, rows; /* the first two in bytes */
  uint32_t checksum;              /* the part of it that this rank's rows give */
} kr_placed_array;

struct kr_store {
  hid_t file;       /* of a new file, on rank 0 alone */
  kr_output output; /* of a file being read, only the path */
  /* Reading */
  hid_t transfer; /* properties for contiguous datasets */
  char kind[32];
  int version;
  json_t *verified; /* the names of the datasets whose checksums have been compared */
  /* Writing */
  int layout; /* descriptor of the file in memory that HDF5 writes to; zero if there is none */
  kr_placed_array *arrays;
  int64_t array_count;
};

/* Drops a reference to any kind of identifier. Accepts a failed one. */
static inline void kr_hdf5_close(hid_t id) {
  if (id > 0)
    H5Idec_ref(id);
}

static inline hid_t kr_hdf5_type(kr_element_type type) {
  return type == KR_FLOAT64 ? H5T_NATIVE_DOUBLE
         : type == KR_INT64 ? H5T_NATIVE_INT64
                            : H5T_NATIVE_FLOAT;
}

static inline int64_t kr_element_bytes(kr_element_type type) {
  return type == KR_FLOAT32 ? 4 : 8;
}

/* Collective. An empty store, which must be closed also after a failure. */
bool kr_store_allocate(kr_context *context, const char *path, kr_store **store);

/* Closes the store and clears the handle, unless `ok`. Returns that. */
bool kr_store_keep_if(bool ok, kr_store **store);

/* File access properties that take no locks: those fail on some Lustre and NFS mounts. */
hid_t kr_hdf5_access(void);

/* Collective. Fails on every rank, as a read of `name`, unless `ok` on all. */
bool kr_store_check(kr_context *context, const kr_store *store, const char *name, bool ok);

/* What a run of bytes gives to the CRC-32 of a dataset that has `after` more bytes behind it. The
 * exclusive or of all the runs' parts is the checksum, in whatever order they come. */
uint32_t kr_checksum_part(const void *bytes, int64_t size, int64_t after);

/* Collective. Fails unless a dataset has the checksum that was written with it, if any was. */
bool kr_store_verify(kr_context *context, kr_store *store, const char *name);

/* The number of dimensions, up to H5S_MAX_RANK; negative unless the dataset holds numbers. */
int kr_hdf5_numeric_shape(hid_t dataset, hsize_t *shape);

/* Whether the values that a dataset claims are there: in its file, or in those that it maps. */
bool kr_hdf5_holds_values(hid_t dataset);

/* The one string in a dataset or in an object's attribute, to be given to kr_free. NULL if there is
 * none, and after a local failure. */
char *kr_hdf5_dataset_text(kr_context *context, hid_t dataset);
char *kr_hdf5_attribute_text(kr_context *context, hid_t object, const char *name);

/* False unless the object has such an attribute of one number. */
bool kr_hdf5_attribute_number(hid_t object, const char *name, hid_t type, void *value);
