/* Choosing the format of results, and writing them to HDF5. */
#include "io/results.h"

#include "base/comm.h"
#include "base/memory.h"
#include "data/names.h"
#include "data/units.h"
#include "io/formats.h"

#include <string.h>

static const char *const csv[] = {".csv", nullptr};
static const char *const xyz[] = {".xyz", ".extxyz", nullptr};
static const char *const hdf5[] = {".h5", ".hdf5", nullptr};

bool kr_check_results_path(kr_context *context, const kr_data *data, const char *path) {
  if (kr_has_extension(path, xyz))
    return data->schema.has_structures ||
           kr_fail(context, KR_ERROR_ARGUMENT,
                   "cannot write %s: %s has no structures; use .csv or .h5", path,
                   data->schema.source);
  return kr_has_extension(path, csv) || kr_has_extension(path, hdf5) ||
         kr_fail(context, KR_ERROR_ARGUMENT,
                 "cannot tell the format of %s: its extension must be .csv, .xyz or .h5", path);
}

/* A width of 1 makes a vector. */
static bool write_shared(kr_context *context, kr_store *store, const char *name,
                         const double *values, int64_t rows, int64_t width) {
  return kr_store_write_whole(context, store, name, KR_FLOAT64, rows, width > 1 ? width : 0,
                              values);
}

bool kr_write_atom_counts(kr_context *context, kr_store *store, const kr_data *data) {
  const kr_sharded *samples = &data->samples;
  int64_t *counts = kr_allocate(context, samples->local.count, sizeof *counts);
  for (int64_t i = 0; counts && i < samples->local.count; i++)
    counts[i] = kr_data_sample(data, i).atom_count;
  bool ok = kr_agree(context) &&
            kr_store_define(context, store, "atom_counts", KR_INT64, samples->total, 0) &&
            kr_store_write_rows(context, store, "atom_counts", samples->first, samples->local.count,
                                counts);
  kr_free(counts);
  return ok;
}

static bool write_atoms(kr_context *context, kr_store *store, const kr_data *data,
                        const kr_results *results) {
  int64_t atoms = 0;
  for (int64_t i = 0; i < data->samples.local.count; i++)
    atoms += kr_data_sample(data, i).atom_count;
  atoms = kr_total(context, atoms);
  return kr_write_atom_counts(context, store, data) &&
         (!results->forces || write_shared(context, store, "forces", results->forces, atoms, 3)) &&
         (!results->atom_energies ||
          write_shared(context, store, "energies", results->atom_energies, atoms, 1));
}

static bool write_extras(kr_context *context, kr_store *store, const kr_results *results,
                         int64_t rows) {
  bool ok = true;
  for (int j = 0; ok && j < results->extra_count; j++) {
    kr_extra extra = results->extras[j];
    ok = write_shared(context, store, extra.name, extra.values, rows, extra.width);
  }
  return ok;
}

static const char *kind_of(const kr_results *results) {
  if (results->values)
    return "predictions";
  return strcmp(results->extras[0].name, "neighbor") == 0 ? "neighbors" : "selection";
}

static bool write_hdf5(kr_context *context, const kr_data *data, const kr_results *results,
                       const char *path) {
  kr_store *store = nullptr;
  int64_t rows = kr_data_count(data);
  const char *length_unit = kr_length_unit_name(data->schema.length_in_angstrom);
  bool ok =
      kr_store_create(context, path, kind_of(results), KR_PREDICTIONS_FORMAT, &store) &&
      (!results->energy_unit ||
       kr_store_write_text(context, store, "energy_unit", results->energy_unit)) &&
      (!data->schema.has_structures ||
       kr_store_write_text(context, store, "length_unit", length_unit)) &&
      (!results->values || (kr_store_write_json(context, store, "label_names", results->labels) &&
                            write_shared(context, store, "prediction", results->values, rows,
                                         kr_name_count(results->labels)))) &&
      ((!results->forces && !results->atom_energies) ||
       write_atoms(context, store, data, results)) &&
      write_extras(context, store, results, rows) && kr_store_commit(context, store);
  kr_store_close(store);
  return ok;
}

bool kr_write_results(kr_context *context, const kr_data *data, const kr_results *results,
                      const char *path) {
  if (!kr_check_results_path(context, data, path))
    return false;
  if (kr_has_extension(path, csv))
    return kr_write_results_csv(context, data, results, path);
  if (kr_has_extension(path, xyz))
    return kr_write_results_xyz(context, data, results, path);
  return write_hdf5(context, data, results, path);
}
