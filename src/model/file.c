#include "model/file.h"

#include "base/comm.h"
#include "base/lists.h"
#include "data/record.h"
#include "data/units.h"
#include "io/formats.h"
#include "io/store.h"
#include "io/store_ragged.h"
#include "kernel/forces.h"
#include "model/atomic_surface.h"
#include "represent/rigid.h"
#include "solve/plan.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MODEL_FORMAT = 1 };

static kr_word axes_name(const kr_basis *basis, int kind) {
  kr_word name;
  snprintf(name.text, sizeof name.text, "axes/%s",
           kr_element_symbol(basis->settings.numbers[kind]));
  return name;
}

/* Between ragged records and the file's rows, padded with zeros, a slab at a time. */
static bool move_records(kr_context *context, kr_store *store, const char *name,
                         const kr_spread *records, int64_t width, bool writing) {
  const kr_ragged *local = &records->local;
  int64_t step = kr_slab_rows(width), most = kr_largest(context, local->count);
  double *slab = kr_allocate(context, kr_min(step, most) * width, sizeof *slab);
  bool ok = kr_agree(context);
  for (int64_t done = 0; ok && done < most; done += step) {
    int64_t count = kr_max(0, kr_min(step, local->count - done));
    int64_t first = records->first + kr_min(done, local->count);
    if (!writing)
      ok = kr_store_read_rows(context, store, name, KR_FLOAT64, first, count, slab);
    for (int64_t i = 0; ok && i < count; i++) {
      double *row = slab + i * width, *record = kr_record(local, done + i);
      int64_t length = kr_record_length(local, done + i);
      memcpy(writing ? row : record, writing ? record : row, (size_t)length * sizeof *row);
      if (writing)
        memset(row + length, 0, (size_t)(width - length) * sizeof *row);
    }
    if (writing)
      ok = kr_store_write_rows(context, store, name, first, count, slab);
  }
  kr_free(slab);
  return ok;
}

static bool write_records(kr_context *context, kr_store *store, const kr_spread *records) {
  int64_t count = records->local.count, width = 1;
  int64_t *lengths = kr_allocate(context, count, sizeof *lengths);
  for (int64_t i = 0; lengths && i < count; i++)
    width = kr_max(width, lengths[i] = kr_record_length(&records->local, i));
  width = kr_largest(context, width);
  bool ok = kr_agree(context) &&
            kr_store_define(context, store, "lengths", KR_INT64, records->total, 0) &&
            kr_store_write_rows(context, store, "lengths", records->first, count, lengths) &&
            kr_store_define(context, store, "records", KR_FLOAT64, records->total, width) &&
            move_records(context, store, "records", records, width, true);
  kr_free(lengths);
  return ok;
}

static int64_t geometry_width(const kr_model *model) {
  return KR_POSITIONS_AT + 3 * model->encoder.representation.molecule.atoms;
}

static bool write_geometry(kr_context *context, kr_store *store, const kr_model *model) {
  return kr_store_define(context, store, "geometry", KR_FLOAT64, model->geometry.total,
                         geometry_width(model)) &&
         move_records(context, store, "geometry", &model->geometry, geometry_width(model), true);
}

/* The structures alone, since their points are soon made again; but centres are whole. */
static bool write_atoms(kr_context *context, kr_store *store, const kr_model *model) {
  const kr_basis *basis = &model->encoder.basis;
  const kr_ragged *whole = &model->geometry.local;
  kr_ragged bare = {};
  for (int64_t i = 0; i < whole->count && !context->status; i++) {
    int64_t length = model->approximation == KR_NYSTROM
                         ? kr_record_length(whole, i)
                         : kr_bare_length((int64_t)kr_record(whole, i)[KR_ATOM_COUNT]);
    double *record = kr_ragged_append(context, &bare, length);
    if (record)
      memcpy(record, kr_record(whole, i), (size_t)length * sizeof *record);
  }
  bool ok = kr_store_write_ragged(context, store, "structures", &model->geometry, &bare);
  for (int kind = 0; ok && kind < basis->settings.kinds; kind++)
    ok = kr_store_write_whole(context, store, axes_name(basis, kind).text, KR_FLOAT64,
                              basis->features + 1, basis->widths[kind], basis->axes[kind]);
  kr_ragged_release(&bare);
  return ok;
}

/* From its structures, when it is loaded. */
static bool makes_records(const kr_model *model) {
  return kr_is_atomic(model) && model->approximation != KR_NYSTROM;
}

static bool write_samples(kr_context *context, kr_store *store, const kr_model *model) {
  return (kr_is_atomic(model) ? write_atoms(context, store, model)
                              : !model->fits_forces || write_geometry(context, store, model)) &&
         (makes_records(model) || write_records(context, store, &model->records)) &&
         (!model->graph || kr_graph_write(context, store, model->graph));
}

kr_status kr_model_save(kr_context *context, const kr_model *model, const char *path) {
  if (!kr_begin(context, nullptr))
    return context->status;
  const kr_encoder *encoder = &model->encoder;
  int64_t width = encoder->representation.width;
  kr_store *store = nullptr;
  json_t *description = json_pack(
      "{so ss sf sO sO sb sb sb sb sf ss? ss sO sO* sO*}", "representation",
      kr_representation_to_json(&encoder->representation), "kernel", model->kernel.function->name,
      "sigma", model->kernel.sigma, "labels", model->labels, "baselines", model->baselines,
      "learns_energy", model->learns_energy, "fits_energy", model->fits_energy, "fits_forces",
      model->fits_forces, "fits_virial", model->fits_virial, "reach", model->reach, "energy_unit",
      model->energy_unit, "length_unit", kr_length_unit_name(model->length_in_angstrom), "history",
      model->history, "calibration", model->calibration, "states",
      json_object_size(model->states) ? model->states : nullptr);
  if (model->approximation)
    json_object_set_new(description, "approximation",
                        json_pack("{ss sI sb}", "solver", kr_solver_name(model->approximation),
                                  "neighbors", (json_int_t)model->neighbors, "graph",
                                  model->graph != nullptr));
  if (kr_store_create(context, path, "model", MODEL_FORMAT, &store) &&
      kr_store_write_json(context, store, "description", description) &&
      kr_store_write_whole(context, store, "origin", KR_FLOAT64, width, 0, encoder->origin) &&
      kr_store_write_whole(context, store, "scale", KR_FLOAT64, width, 0, encoder->scale) &&
      kr_store_write_whole(context, store, "ids", KR_INT64, model->records.total, 0, model->ids) &&
      kr_store_write_whole(context, store, "coefficients", KR_FLOAT64, kr_model_label_count(model),
                           model->rows.count, model->coefficients) &&
      kr_store_write_whole(context, store, "ridge", KR_FLOAT64, model->rows.count, 0,
                           model->ridge) &&
      write_samples(context, store, model))
    kr_store_commit(context, store);
  kr_store_close(store);
  json_decref(description);
  return context->status;
}

typedef struct {
  kr_context *context;
  kr_store *store;
  const char *path;
} reader;

/* Collective. */
static bool require(reader self, bool condition, const char *name) {
  if (!condition)
    kr_fail(self.context, KR_ERROR_INPUT, "%s is damaged: its '%s' is not that of a model",
            self.path, name);
  return kr_agree(self.context);
}

static bool has_shape(reader self, const char *name, int64_t rows, int64_t columns) {
  return kr_store_has_shape(self.context, self.store, name, rows, columns);
}

static bool all_finite(const double *values, int64_t count) {
  return kr_first_nonfinite(values, count) < 0;
}

/* NULL on failure. */
static void *read_whole(reader self, kr_pool *pool, const char *name, kr_element_type type,
                        int64_t rows, int64_t columns) {
  if (!has_shape(self, name, rows, columns))
    return nullptr;
  int64_t count = rows * kr_max(columns, 1);
  void *values = KR_TAKE(self.context, pool, double, count);
  return kr_agree(self.context) &&
                 kr_store_read_rows(self.context, self.store, name, type, 0, rows, values) &&
                 require(self, type != KR_FLOAT64 || all_finite(values, count), name)
             ? values
             : nullptr;
}

static bool read_records(reader self, int64_t features, kr_spread *records) {
  kr_context *context = self.context;
  int64_t total, width;
  if (!kr_store_shape(context, self.store, "records", &total, &width) ||
      !require(self, total > 0 && width > 0 && width <= features, "records") ||
      !has_shape(self, "lengths", total, 0))
    return false;
  int64_t first = kr_share_start(total, context->rank, context->ranks);
  int64_t count = kr_share_start(total, context->rank + 1, context->ranks) - first;
  int64_t *lengths = kr_allocate(context, count, sizeof *lengths);
  bool fit = true, ok = kr_agree(context) && kr_store_read_rows(context, self.store, "lengths",
                                                                KR_INT64, first, count, lengths);
  for (int64_t i = 0; ok && i < count; i++)
    fit &= lengths[i] >= 0 && lengths[i] <= width;
  ok = ok && require(self, fit, "lengths");
  if (ok)
    kr_ragged_shape(context, &records->local, count, lengths);
  kr_free(lengths);
  return ok && kr_spread_join(context, records) &&
         move_records(context, self.store, "records", records, width, false) &&
         require(self, all_finite(records->local.values, records->local.offsets[count]), "records");
}

/* Of a precomputed kernel. */
static bool has_numbers(reader self, const kr_ragged *records, int64_t width) {
  bool sound = true;
  for (int64_t i = 0; i < records->count; i++)
    sound &= kr_record_length(records, i) == width + 1 &&
             kr_is_whole(kr_record(records, i)[width], 1, (double)width);
  return require(self, sound, "records");
}

static bool is_sound_geometry(const kr_model *model, const double *record) {
  int64_t length = geometry_width(model) - KR_POSITIONS_AT;
  double forces = record[KR_FORCE_ROWS];
  return all_finite(record, KR_POSITIONS_AT + length) &&
         kr_is_whole(record[KR_ENERGY_ROWS], forces == 0, 1) &&
         (forces == 0 || forces == (double)length ||
          kr_is_whole(forces, (double)kr_max(1, length - KR_RIGID_MOTIONS), (double)length - 3));
}

static bool read_geometry(reader self, kr_model *model) {
  kr_ragged *local = &model->geometry.local;
  bool sound = true;
  if (!has_shape(self, "geometry", model->records.total, geometry_width(model)))
    return false;
  for (int64_t i = 0; i < model->records.local.count && !self.context->status; i++)
    kr_ragged_append(self.context, local, geometry_width(model));
  if (!kr_spread_join(self.context, &model->geometry) ||
      !move_records(self.context, self.store, "geometry", &model->geometry, geometry_width(model),
                    false))
    return false;
  for (int64_t i = 0; i < local->count; i++)
    sound &= is_sound_geometry(model, kr_record(local, i));
  return require(self, sound, "geometry");
}

static bool read_axes(reader self, kr_encoder *encoder) {
  kr_basis *basis = &encoder->basis;
  for (int kind = 0; kind < basis->settings.kinds; kind++) {
    kr_word name = axes_name(basis, kind);
    int64_t rows, width;
    if (!kr_store_shape(self.context, self.store, name.text, &rows, &width) ||
        !require(self, width > 0 && width % 8 == 0 && width < basis->features + 8, name.text) ||
        !(basis->axes[kind] =
              read_whole(self, &encoder->pool, name.text, KR_FLOAT64, basis->features + 1, width)))
      return false;
    basis->widths[kind] = width;
    basis->widest = kr_max(basis->widest, width);
  }
  return true;
}

static bool is_sound_center(const kr_basis *basis, const double *record, int64_t length) {
  return length > kr_bare_length(1) &&
         kr_structure_is_sound(&basis->settings, record, kr_bare_length(1)) &&
         length == kr_bare_length(1) + basis->widths[(int)record[KR_STRUCTURE_HEAD]] &&
         all_finite(record, length);
}

static bool read_atoms(reader self, kr_model *model) {
  kr_context *context = self.context;
  int64_t total, columns;
  if (!read_axes(self, &model->encoder) ||
      !kr_store_shape(context, self.store, "structures/ends", &total, &columns) ||
      !require(self, total > 0 && !columns, "structures"))
    return false;
  int64_t first = kr_share_start(total, context->rank, context->ranks);
  kr_ragged bare = {};
  bool sound = true,
       ok = kr_store_read_ragged(context, self.store, "structures", first,
                                 kr_share_start(total, context->rank + 1, context->ranks) - first,
                                 &bare, &sound);
  for (int64_t i = 0; sound && i < bare.count; i++) {
    const double *record = kr_record(&bare, i);
    sound = (makes_records(model)
                 ? kr_structure_is_sound(&model->encoder.basis.settings, record,
                                         kr_record_length(&bare, i))
                 : is_sound_center(&model->encoder.basis, record, kr_record_length(&bare, i))) &&
            (kr_fits_slopes(model) || record[KR_FORCE_ROWS] + record[KR_STRAIN_ROWS] == 0);
  }
  ok = ok && require(self, sound, "structures");
  if (!makes_records(model)) {
    model->geometry.local = bare;
    return ok && kr_spread_join(context, &model->geometry) &&
           read_records(self, model->encoder.basis.features, &model->records) &&
           require(self, model->records.total == total, "records");
  }
  ok = ok && kr_encode_bare(context, &model->encoder, &bare, &model->records, &model->geometry);
  kr_ragged_release(&bare);
  return ok;
}

static bool read_samples(reader self, kr_model *model) {
  int64_t width = model->encoder.representation.width;
  bool precomputed = model->encoder.metric == KR_PRECOMPUTED;
  if (kr_is_atomic(model))
    return read_atoms(self, model);
  return read_records(self, width + precomputed, &model->records) &&
         (!precomputed || has_numbers(self, &model->records.local, width)) &&
         (!model->fits_forces || read_geometry(self, model));
}

/* Starts the basis too. */
static bool is_consistent(kr_model *model) {
  if (kr_is_atomic(model))
    model->encoder.basis = kr_basis_start(&model->encoder.representation.fchl19);
  return (kr_is_atomic(model) ? model->encoder.metric == KR_SQUARED_EUCLIDEAN
                              : !model->fits_virial) &&
         (kr_lacks_forces(model)
              ? model->fits_energy && !kr_fits_slopes(model) &&
                    (model->reach == 0 ||
                     !(kr_is_atomic(model) || model->encoder.metric == KR_PRECOMPUTED))
              : model->reach > 0);
}

static bool unpack_approximation(json_t *approximation, kr_model *model) {
  kr_options options = {};
  json_int_t neighbors;
  if (json_unpack(approximation, "{ss sI}", "solver", &options.solver, "neighbors", &neighbors))
    return !approximation;
  int solver = kr_solver_of(&(kr_context){}, &options);
  model->approximation = solver == KR_LOCAL ? KR_LOCAL : KR_NYSTROM;
  model->neighbors = neighbors;
  return !kr_fits_slopes(model) && model->encoder.metric != KR_PRECOMPUTED &&
         (solver == KR_LOCAL ? neighbors > 0 && neighbors <= KR_MOST_NEAREST
                             : solver == KR_NYSTROM && !neighbors);
}

static bool unpack_description(kr_context *context, json_t *description, kr_model *model) {
  json_t *representation, *labels, *baselines, *unit, *history, *label;
  const char *kernel, *length_unit;
  int learns_energy, fits_energy, fits_forces;
  kr_context quiet = {};
  size_t index;
  if (json_unpack(description, "{so ss sF so so sb sb sb sF so ss so}", "representation",
                  &representation, "kernel", &kernel, "sigma", &model->kernel.sigma, "labels",
                  &labels, "baselines", &baselines, "learns_energy", &learns_energy, "fits_energy",
                  &fits_energy, "fits_forces", &fits_forces, "reach", &model->reach, "energy_unit",
                  &unit, "length_unit", &length_unit, "history", &history))
    return false;
  model->length_in_angstrom = kr_length_unit(length_unit);
  model->learns_energy = learns_energy;
  model->fits_energy = fits_energy;
  model->fits_forces = fits_forces;
  model->fits_virial = json_is_true(json_object_get(description, "fits_virial"));
  model->has_key_baseline = json_object_get(json_array_get(baselines, 0), "key") != nullptr;
  model->labels = json_incref(labels);
  model->baselines = json_incref(baselines);
  model->history = json_incref(history);
  model->calibration = json_incref(json_object_get(description, "calibration"));
  model->states = json_incref(json_object_get(description, "states"));
  model->energy_unit = json_is_string(unit) ? kr_energy_unit(json_string_value(unit)) : nullptr;
  model->kernel.function = kr_function_find(&quiet, kernel);
  json_array_foreach(labels, index, label) {
    if (!json_is_string(label))
      return false;
  }
  if (!model->kernel.function || model->length_in_angstrom == 0 || !json_array_size(labels) ||
      json_array_size(baselines) != json_array_size(labels))
    return false;
  model->encoder.metric = model->kernel.function->metric;
  return kr_representation_from_json(context, representation, &model->encoder.representation) &&
         unpack_approximation(json_object_get(description, "approximation"), model) &&
         is_consistent(model);
}

static bool read_contents(reader self, kr_model *model) {
  json_t *description = kr_store_read_json(self.context, self.store, "description");
  bool ok = description &&
            require(self, unpack_description(self.context, description, model), "description");
  bool has_graph =
      json_is_true(json_object_get(json_object_get(description, "approximation"), "graph"));
  json_decref(description);
  if (!ok)
    return false;
  kr_encoder *encoder = &model->encoder;
  int64_t width = encoder->representation.width;
  encoder->origin = read_whole(self, &encoder->pool, "origin", KR_FLOAT64, width, 0);

  if (encoder->origin)
    encoder->scale = read_whole(self, &encoder->pool, "scale", KR_FLOAT64, width, 0);
  if (!encoder->scale || !kr_encoder_find_maps(self.context, encoder) ||
      !read_samples(self, model) || !kr_model_set_kernel(self.context, model, model->kernel))
    return false;
  if (has_graph && !require(self,
                            (model->graph = kr_graph_read(self.context, self.store, &model->records,
                                                          encoder->metric)),
                            "graph"))
    return false;
  model->ids = read_whole(self, &model->pool, "ids", KR_INT64, model->records.total, 0);
  if (model->ids)
    model->coefficients = read_whole(self, &model->pool, "coefficients", KR_FLOAT64,
                                     kr_model_label_count(model), model->rows.count);
  if (model->coefficients)
    model->ridge = read_whole(self, &model->pool, "ridge", KR_FLOAT64, model->rows.count, 0);
  return model->ridge &&
         (!model->fits_forces || kr_is_atomic(model) || kr_model_fold(self.context, model));
}

bool kr_model_read(kr_context *context, const char *path, kr_model **model) {
  reader self = {context, nullptr, path};
  *model = kr_allocate(context, 1, sizeof **model);
  bool ok = kr_agree(context) && kr_store_open(context, path, &self.store) &&
            kr_store_require(context, self.store, "model", MODEL_FORMAT) &&
            read_contents(self, *model) &&
            (!(*model)->neighbors || ((*model)->distances = kr_model_distances(context, *model)));
  kr_store_close(self.store);
  if (!ok)
    kr_model_destroy(model);
  return ok;
}

kr_status kr_model_load(kr_context *context, const char *path, kr_model **model) {
  *model = nullptr;
  if (!kr_begin(context, nullptr))
    return context->status;
  if (kr_model_read(context, path, model))
    kr_report_all(context, kr_model_summary(*model));
  return context->status;
}
