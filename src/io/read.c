/* Telling the format of a data file. */
#include "io/read.h"

#include "base/comm.h"
#include "data/schema.h"
#include "io/formats.h"
#include "io/write.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool kr_has_extension(const char *path, const char *const *extensions) {
  for (size_t length = strlen(path); *extensions; extensions++)
    if (length >= strlen(*extensions) &&
        strcasecmp(path + length - strlen(*extensions), *extensions) == 0)
      return true;
  return false;
}

/* Fails for what is neither a zip archive nor text. Pipes are not looked into. */
static bool is_zip(kr_context *context, const kr_schema *schema) {
  struct stat entry;
  if (stat(schema->source, &entry) != 0)
    return false;
  if (S_ISDIR(entry.st_mode))
    return kr_fail_in(context, schema, 0, "this is a folder; name one data file");
  FILE *file = S_ISREG(entry.st_mode) ? fopen(schema->source, "rbe") : NULL;
  if (!file)
    return false;
  char magic[8] = {0};
  size_t length = fread(magic, 1, sizeof magic, file);
  fclose(file);
  if (!length)
    return kr_fail_in(context, schema, 0, "there are no samples: the file is empty");
  if (memcmp(magic, "PK\3\4", 4) == 0 || memcmp(magic, "PK\5\6", 4) == 0)
    return true;
  if (memcmp(magic, "\x93NUMPY", 6) == 0)
    kr_fail_in(context, schema, 0,
               "this is a single NumPy array; save the data with numpy.savez(path, X=X, y=y)");
  else if (kr_has_extension(schema->source, (const char *[]){".npz", ".h5", ".hdf5", NULL}))
    kr_fail_in(context, schema, 0,
               "this is not the npz or HDF5 file that its name says; it is damaged or misnamed");
  return false;
}

/* True if the positions are in angstrom. */
static bool read_hdf5(kr_context *context, int64_t limit, kr_data *data) {
  kr_store *store;
  if (!kr_store_open(context, data->schema.source, &store))
    return false;
  const char *kind = kr_store_kind(store);
  bool is_ours = *kind && strcmp(kind, "matrix") != 0; /* that is a table of features too */
  if (!is_ours)
    kr_read_user_store(context, store, limit, data);
  else if (strcmp(kind, "features") != 0)
    kr_fail_in(context, &data->schema, 0,
               "this is a kernridge %s file, not data; give structures or features here", kind);
  else if (kr_store_require(context, store, kind, KR_FEATURES_FORMAT))
    kr_read_feature_store(context, store, limit, data);
  kr_store_close(store);
  return is_ours;
}

bool kr_read(kr_context *context, const char *path, const kr_options *options, kr_data **data) {
  if (!(*data = kr_data_start(context, path, options)))
    return false;
  int64_t limit = options->limit ? options->limit : INT64_MAX;
  bool in_angstrom = false;
  if (kr_is_hdf5(context, path))
    in_angstrom = read_hdf5(context, limit, *data);
  else if (kr_largest(context, context->rank == 0 && is_zip(context, &(*data)->schema)))
    kr_read_npz(context, limit, *data);
  else if (kr_agree(context))
    kr_read_text(context, limit, *data);
  return kr_data_finish(context, data, in_angstrom);
}

kr_status kr_data_read(kr_context *context, const char *path, const kr_options *options,
                       kr_data **data) {
  if (kr_read(context, path, kr_begin(context, options), data))
    kr_report(context, "samples", json_integer(kr_data_count(*data)));
  return context->status;
}
