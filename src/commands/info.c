/* `info`: what a file holds. */
#include "base/call.h"
#include "io/read.h"
#include "io/store.h"
#include "io/write.h"
#include "model/file.h"

#include <string.h>

static void describe_output(kr_context *context, kr_store *store, const char *path) {
  const char *kind = kr_store_kind(store);
  kr_model *model = nullptr;
  int64_t rows, columns;
  if (strcmp(kind, "model") == 0 && kr_model_read(context, path, &model)) {
    kr_report_all(context, kr_model_summary(model));
  } else if (strcmp(kind, "matrix") == 0 &&
             kr_store_require(context, store, kind, KR_MATRIX_FORMAT)) {
    kr_report_all(context, kr_store_read_json(context, store, "description"));
  }
  /* Each kind of results, and a dataset that it always has. */
  static const char *const results[][2] = {
      {"predictions", "prediction"}, {"selection", "index"}, {"neighbors", "neighbor"}};
  for (int i = 0; i < KR_COUNT(results); i++)
    if (strcmp(kind, results[i][0]) == 0 &&
        kr_store_require(context, store, kind, KR_PREDICTIONS_FORMAT) &&
        kr_store_shape(context, store, results[i][1], &rows, &columns))
      kr_report(context, "samples", json_integer(rows));
  kr_model_destroy(&model);
}

kr_status kr_describe_files(kr_context *context, const char *const *paths, int64_t count,
                            const kr_options *options) {
  const char *path = count == 1 ? paths[0] : nullptr;
  if (!kr_begin(context, &options))
    return context->status;
  kr_store *store = nullptr;
  kr_data *data = nullptr;
  if (path && kr_is_hdf5(context, path) && !kr_store_open(context, path, &store))
    return context->status;
  const char *kind = store ? kr_store_kind(store) : "";
  kr_report(context, "kind", json_string(*kind ? kind : "data"));
  if (*kind && strcmp(kind, "features") != 0)
    describe_output(context, store, path);
  else if (kr_read(context, paths, count, options, &data))
    kr_report_all(context, kr_data_describe(context, data, options));
  kr_data_destroy(&data);
  kr_store_close(store);
  return context->status;
}

bool kr_is_model_file(kr_context *context, const char *path) {
  if (!kr_begin(context, nullptr))
    return false;
  kr_store *store = nullptr;
  bool found = kr_is_hdf5(context, path) && kr_store_open(context, path, &store) &&
               strcmp(kr_store_kind(store), "model") == 0;
  kr_store_close(store);
  return found;
}
