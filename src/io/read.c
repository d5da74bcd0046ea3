/* Telling the format of a data file. */
#include "io/read.h"

#include "base/call.h"
#include "base/comm.h"
#include "data/join.h"
#include "data/names.h"
#include "data/normalize.h"
#include "data/schema.h"
#include "io/formats.h"
#include "io/inputs.h"
#include "io/write.h"

#include <limits.h>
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

typedef enum { TEXT, ZIP, NPY } format;

/* Of a file that is not HDF5. Pipes are not looked into. */
static format format_of(kr_context *context, const kr_schema *schema, const char *path) {
  struct stat entry;
  if (stat(path, &entry) != 0)
    return TEXT;
  FILE *file = S_ISREG(entry.st_mode) ? fopen(path, "rbe") : nullptr;
  if (!file)
    return TEXT;
  char magic[8] = {};
  size_t length = fread(magic, 1, sizeof magic, file);
  fclose(file);
  if (memcmp(magic, "PK\3\4", 4) == 0 || memcmp(magic, "PK\5\6", 4) == 0)
    return ZIP;
  if (memcmp(magic, "\x93NUMPY", 6) == 0)
    return NPY;
  if (!length)
    kr_fail_in(context, schema, 0, "there are no samples: the file is empty");
  else if (kr_has_extension(path, (const char *[]){".npz", ".npy", ".h5", ".hdf5", nullptr}))
    kr_fail_in(context, schema, 0,
               "this is not the NumPy or HDF5 file that its name says; it is damaged or misnamed");
  return TEXT;
}

static void fail_on_part(kr_context *context, const kr_schema *schema) {
  kr_fail_in(
      context, schema, 0,
      "FILE:NAME names a group or an array of your own HDF5 or npz file; leave the name out here");
}

/* True if the positions are in angstrom. */
static bool read_hdf5(kr_context *context, kr_request request, kr_data *data) {
  kr_store *store;
  if (!kr_store_open(context, request.file, &store))
    return false;
  const char *kind = kr_store_kind(store);
  bool is_ours = *kind && strcmp(kind, "matrix") != 0; /* that is a table of features too */
  bool in_angstrom = is_ours;
  if (!is_ours)
    in_angstrom = (!*kind || kr_store_require(context, store, kind, KR_MATRIX_FORMAT)) &&
                  kr_read_user_store(context, store, request, data);
  else if (request.part)
    fail_on_part(context, &data->schema);
  else if (strcmp(kind, "features") != 0)
    kr_fail_in(context, &data->schema, 0,
               "this is a kernridge %s file, not data; give structures or features here", kind);
  else if (kr_store_require(context, store, kind, KR_FEATURES_FORMAT))
    kr_read_feature_store(context, store, request.limit, data);
  kr_store_close(store);
  return in_angstrom;
}

static bool read_file(kr_context *context, const char *path, const kr_options *options,
                      int64_t limit, bool holds_labels, kr_data **data) {
  if (!(*data = kr_data_start(context, path, options)))
    return false;
  char file[PATH_MAX];
  size_t length = kr_file_length(path);
  snprintf(file, sizeof file, "%.*s", (int)length, path);
  kr_request request = {file, path[length] ? path + length + 1 : nullptr, limit, options,
                        holds_labels};
  if (kr_is_hdf5(context, file))
    return kr_data_finish(context, data, read_hdf5(context, request, *data));
  int64_t kind =
      kr_largest(context, context->rank ? TEXT : format_of(context, &(*data)->schema, file));
  if (kind != ZIP && request.part)
    fail_on_part(context, &(*data)->schema);
  if (kr_agree(context) && kind != TEXT)
    return kr_data_finish(context, data, kr_read_numpy(context, request, kind == ZIP, *data));
  if (!context->status)
    kr_read_text(context, limit, *data);
  return kr_data_finish(context, data, false);
}

static bool read_files(kr_context *context, const json_t *files, const char *title,
                       const kr_options *options, kr_data **data) {
  int64_t limit = options->limit > 0 ? options->limit : INT64_MAX;
  if (kr_name_count(files) == 1)
    return read_file(context, kr_name_at(files, 0), options, limit, false, data);
  if (!(*data = kr_data_start(context, title, options)))
    return false;
  kr_joiner joiner = {.whole = *data};
  for (int64_t i = 0; i < kr_name_count(files) && joiner.total < limit && !context->status; i++) {
    kr_data *part;
    kr_progress(context, "reading", (double)i / (double)kr_name_count(files));
    read_file(context, kr_name_at(files, i), options, limit - joiner.total, false, &part);
    kr_join_part(context, &joiner, &part);
  }
  kr_progress(context, "reading", 1);
  kr_join_end(context, &joiner);
  return kr_data_finish(context, data, true);
}

static bool read_labels(kr_context *context, const kr_options *options, kr_data **data) {
  kr_data *labels = nullptr;
  bool is_cut = options->limit == kr_data_count(*data);
  bool ok = read_file(context, options->label_file, &(kr_options){},
                      is_cut ? options->limit : INT64_MAX, true, &labels) &&
            kr_attach_labels(context, options, data, labels);
  kr_data_destroy(&labels);
  return ok;
}

bool kr_read(kr_context *context, const char *const *paths, int64_t count,
             const kr_options *options, kr_data **data) {
  json_t *files = kr_list_inputs(context, paths, count, options->checkpoint);
  char title[PATH_MAX];
  *data = nullptr;
  if (!files)
    return false;
  snprintf(title, sizeof title, count > 1 ? "%s and %ld more" : "%s", paths[0], (long)count - 1);
  bool ok = read_files(context, files, title, options, data) &&
            (!options->label_file || read_labels(context, options, data)) &&
            kr_normalize(context, options, data);
  json_decref(files);
  if (!ok)
    kr_data_destroy(data);
  return ok;
}

kr_status kr_data_read_files(kr_context *context, const char *const *paths, int64_t count,
                             const kr_options *options, kr_data **data) {
  *data = nullptr;
  if (kr_begin(context, &options) && kr_read(context, paths, count, options, data))
    kr_report(context, "samples", json_integer(kr_data_count(*data)));
  return context->status;
}

kr_status kr_data_read(kr_context *context, const char *path, const kr_options *options,
                       kr_data **data) {
  return kr_data_read_files(context, &path, 1, options, data);
}
