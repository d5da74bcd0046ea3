/* What the store's own source files share. */
#ifndef KR_IO_STORE_FILE_H
#define KR_IO_STORE_FILE_H

#include "io/output.h"
#include "io/store.h"

#include <hdf5.h>

struct kr_store {
  hid_t file;
  hid_t links;      /* creation properties that make missing groups */
  hid_t collective; /* transfer properties */
  bool is_new;
  char kind[32];
  int version;
  kr_output output; /* of a file being read, only the path */
};

/* Drops a reference to any kind of identifier. Accepts a failed one. */
static inline void kr_hdf5_close(hid_t id) {
  if (id > 0)
    H5Idec_ref(id);
}

/* Collective. Fails on every rank, as a write or a read of `name`, unless `ok` on all. */
bool kr_store_check(kr_context *context, const kr_store *store, const char *name, bool ok);

/* Collective. Claims disk space before HDF5 needs it: HDF5 cannot close a file on a full disk. */
bool kr_store_reserve(kr_context *context, kr_store *store, double bytes);

/* Collective. A contiguous dataset, or a negative identifier on failure. */
hid_t kr_store_new_dataset(kr_context *context, kr_store *store, const char *name, hid_t type,
                           hid_t space);

/* The number of dimensions, up to H5S_MAX_RANK; negative unless the dataset holds numbers. */
int kr_hdf5_numeric_shape(hid_t dataset, hsize_t *shape);

/* Whether the file has the bytes for the values that a dataset claims. */
bool kr_hdf5_holds_values(hid_t dataset);

/* The one string in a dataset or in an object's attribute, to be freed; else NULL. */
char *kr_hdf5_dataset_text(hid_t dataset);
char *kr_hdf5_attribute_text(hid_t object, const char *name);

/* Collective. Writes an attribute of the file. */
bool kr_store_write_attribute(kr_context *context, kr_store *store, const char *name, hid_t type,
                              const void *value);

#endif
