/* A damaged model is refused, or predicts without a fault. The bytes are edits of a good model's
 * datasets: random bytes would exercise only HDF5's own parser. */
#include "harness.h"

#include <hdf5.h>
#include <math.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct {
  uint8_t dataset, kind, value, place[2];
} edit;

typedef struct {
  char names[64][64];
  int count;
} listing;

/* scripts/fuzz trains NAME.h5, and writes the samples NAME.txt. */
static const char *const models[] = {"table",   "coulomb", "bob",   "surface",
                                     "crystal", "sparse",  "local", "symmetric"};

static herr_t list_dataset(hid_t file, const char *name, const H5L_info_t *link, void *user) {
  (void)link;
  listing *found = user;
  hid_t object = H5Oopen(file, name, H5P_DEFAULT);
  if (H5Iget_type(object) == H5I_DATASET && found->count < (int)COUNT(found->names))
    snprintf(found->names[found->count++], sizeof *found->names, "%s", name);
  return H5Oclose(object);
}

static size_t place_of(edit change, size_t count) {
  return (size_t)(change.place[0] << 8 | change.place[1]) % count;
}

static void replace(hid_t file, const char *name, hid_t type, hid_t space, hid_t given_type,
                    const void *values) {
  H5Ldelete(file, name, H5P_DEFAULT);
  hid_t dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  H5Dwrite(dataset, given_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
  H5Dclose(dataset);
}

/* Replaces the next value of the JSON, or loses its key. */
static void edit_json(hid_t file, const char *name, hid_t dataset, hid_t type, hid_t space,
                      edit change) {
  static const char *const values[] = {"0",
                                       "1",
                                       "-1",
                                       "2",
                                       "3",
                                       "7",
                                       "21",
                                       "119",
                                       "1000",
                                       "100000",
                                       "0.5",
                                       "1e-300",
                                       "1e300",
                                       "2147483648",
                                       "true",
                                       "false",
                                       "null",
                                       "[]",
                                       "{}",
                                       "[1]",
                                       "[[0]]",
                                       "\"\"",
                                       "\"x\"",
                                       "\"fchl19\"",
                                       "\"bob\"",
                                       "\"local\"",
                                       "\"nystrom\"",
                                       "\"features\"",
                                       "\"coulomb\"",
                                       "\"laplacian\"",
                                       "\"precomputed\"",
                                       "\"inverse-distance\"",
                                       "4611686018427387904"};
  size_t size = H5Tget_size(type);
  char *text = calloc(size + 1, 1), *edited = nullptr;
  require(text && H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text) >= 0);
  char *start = strpbrk(text + place_of(change, size), ":[,");
  if (start && change.kind % 8 == 0 && *start == ':')
    start[-2] = '_';
  int kept = start ? (int)(start + 1 - text) : 0;
  int length = !start || change.kind % 8 == 0
                   ? asprintf(&edited, "%s", text)
                   : asprintf(&edited, "%.*s%s%s", kept, text, values[change.value % COUNT(values)],
                              text + kept + strcspn(text + kept, ",]}"));
  require(length > 0 && H5Tset_size(type, (size_t)length) >= 0);
  replace(file, name, type, space, type, edited);
  free(text);
  free(edited);
}

/* Changes a number, or the length of an axis. */
static void edit_numbers(hid_t file, const char *name, hid_t dataset, hid_t type, hid_t space,
                         edit change) {
  static const double values[] = {0,   1,      -1,     2,     3,      0.5,    119, 1e3,
                                  1e6, 0x1p31, 0x1p62, 1e300, -1e300, 1e-300, NAN, INFINITY};
  hsize_t shape[H5S_MAX_RANK];
  int axes = H5Sget_simple_extent_dims(space, shape, nullptr);
  size_t count = (size_t)H5Sget_simple_extent_npoints(space);
  double *numbers = calloc(2 * count + 1, sizeof *numbers);
  require(numbers &&
          H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers) >= 0);
  if (count && axes && change.kind % 8 == 0)
    shape[place_of(change, (size_t)axes)] += change.value % 2 ? 1 : (hsize_t)-1;
  else if (count && change.kind % 8 == 1)
    numbers[place_of(change, count)] += change.value % 2 ? 1 : -1;
  else if (count)
    numbers[place_of(change, count)] = values[change.value % COUNT(values)];
  H5Sset_extent_simple(space, axes, shape, nullptr);
  replace(file, name, type, space, H5T_NATIVE_DOUBLE, numbers);
  free(numbers);
}

static void apply(hid_t file, edit change) {
  listing found = {};
  H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_dataset, &found);
  if (!found.count)
    return;
  const char *name = found.names[change.dataset % found.count];
  hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT), stored = H5Dget_type(dataset),
        type = H5Tcopy(stored), space = H5Dget_space(dataset);
  if (change.kind == UINT8_MAX)
    H5Ldelete(file, name, H5P_DEFAULT);
  else
    (H5Tget_class(type) == H5T_STRING ? edit_json : edit_numbers)(file, name, dataset, type, space,
                                                                  change);
  H5Sclose(space);
  H5Tclose(type);
  H5Tclose(stored);
  H5Dclose(dataset);
}

static void write_damaged(const char *good, const edit *edits, size_t count) {
  static char bytes[1 << 22];
  FILE *source = fopen(good, "rb");
  require(source);
  write_file("input.h5", bytes, fread(bytes, 1, sizeof bytes, source));
  fclose(source);
  hid_t file = H5Fopen("input.h5", H5F_ACC_RDWR, H5P_DEFAULT);
  require(file >= 0);
  for (size_t i = 0; i < count; i++)
    apply(file, edits[i]);
  H5Fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  if (!size)
    return 0;
  char good[32], samples[32];
  snprintf(good, sizeof good, "%s.h5", models[*bytes % COUNT(models)]);
  snprintf(samples, sizeof samples, "%s.txt", models[*bytes % COUNT(models)]);
  write_damaged(good, (const edit *)(bytes + 1), (size - 1) / sizeof(edit));
  kr_context *context;
  kr_model *model = nullptr;
  kr_data *data = nullptr;
  kr_predictions *predictions = nullptr;
  require(kr_context_create(&context) == KR_OK &&
          kr_data_read(context, samples, &(kr_options){.limit = 1}, &data) == KR_OK);
  bool failed = kr_model_load(context, "input.h5", &model) ||
                kr_predict(context, model, data, nullptr, &predictions) ||
                kr_predictions_score(context, predictions, nullptr);
  require(!failed || (size > sizeof(edit) && *kr_context_message(context)));
  kr_predictions_destroy(&predictions);
  kr_data_destroy(&data);
  kr_model_destroy(&model);
  kr_context_destroy(&context);
  return 0;
}
