/* The kind `atoms`: its representation, and the list of its steps. */
#include "atoms/operator.h"
#include "atoms/parts.h"
#include "data/columns.h"
#include "data/extensive.h"
#include "data/names.h"
#include "kernel/features.h"

static const char *name_at(int index) {
  return kr_atomic_descriptors[index] ? kr_atomic_descriptors[index]->name : nullptr;
}

static bool configure(kr_context *context, const char *name, bool for_forces, bool mean,
                      kr_representation *self) {
  kr_atom_settings settings;
  if (!kr_atom_settings_parse(context, name, for_forces, mean, &self->composition, &settings))
    return false;
  ((kr_atoms_state *)self->own)->basis = kr_basis_start(&settings);
  self->width = settings.width;
  self->pooling = settings.mean != 0 ? KR_MEAN_OVER_ATOMS : KR_SUM_OVER_ATOMS;
  self->is_smooth = true;
  return true;
}

static bool fit(kr_context *context, const kr_data *data, const json_t *labels, const kr_spec *spec,
                kr_representation *self) {
  kr_atoms_state *own = self->own;
  bool mean = kr_name_count(labels) && !kr_is_sum(data, labels, 0, &spec->options);
  bool for_forces = spec->fit ? spec->fit != KR_FIT_ENERGY
                              : !mean && (kr_forces_find(data) >= 0 || kr_virial_find(data) >= 0);
  return configure(context, self->name, for_forces, mean, self) &&
         (!self->composition.periodic ||
          kr_core_fit(context, &own->basis.settings, data, &own->core));
}

static void to_json(const kr_representation *self, json_t *json) {
  const kr_atoms_state *own = self->own;
  json_object_update_new(json, json_pack("{so so}", "settings",
                                         kr_atom_settings_name(&own->basis.settings), "core",
                                         kr_core_to_json(&own->core, own->basis.settings.types)));
}

static bool from_json(kr_context *context, json_t *json, kr_representation *self) {
  kr_atoms_state *own = self->own;
  const char *settings = json_string_value(json_object_get(json, "settings"));
  int64_t stored_width = self->width;
  return settings && self->composition.element_count &&
         configure(context, settings, false, false, self) && self->width == stored_width &&
         kr_core_from_json(json_object_get(json, "core"), own->basis.settings.types, &own->core);
}

static bool check(kr_context *context, const kr_representation *self, const kr_data *data,
                  const kr_sample *sample, int32_t *) {
  return kr_check_atoms(context, &((kr_atoms_state *)self->own)->basis.settings, data, sample,
                        nullptr);
}

static bool is_isolated_atom(const kr_representation *self, const kr_sample *sample) {
  return kr_is_lone_atom(&((kr_atoms_state *)self->own)->basis.settings, sample);
}

static kr_operator *make_operator(kr_context *context, const kr_model *model,
                                  const kr_sharded *on) {
  return on == &model->records
             ? kr_features_operator(context, model->kernel, model->encoder.maps, on)
             : kr_atomic_operator(context, model->kernel, kr_basis_of(model), on,
                                  kr_fits_gradients(model));
}

static double typical_distance(const kr_model *model) {
  return kr_basis_of(model)->typical_distance;
}

static bool keep_structures(kr_context *context, kr_ragged *bare, kr_model *model) {
  return kr_encode_bare(context, model, bare, nullptr, &model->structures);
}

static int64_t atom_count(const kr_model *, const double *structure) {
  return (int64_t)structure[KR_ATOM_COUNT];
}

static json_t *list_widths(const kr_basis *basis) {
  json_t *widths = json_object();
  for (int type = 0; type < basis->settings.types; type++)
    json_object_set_new(widths, kr_element_symbol(basis->settings.numbers[type]),
                        json_integer(basis->widths[type]));
  return widths;
}

static void summarize(const kr_model *model, json_t *summary) {
  json_object_update_new(summary,
                         json_pack("{so so sb}", "settings",
                                   kr_atom_settings_name(&kr_basis_of(model)->settings), "axes",
                                   list_widths(kr_basis_of(model)), "core", kr_has_core(model)));
}

static void warn_of_lacks(const kr_context *context, const kr_model *model) {
  if (model->encoder.representation.composition.periodic && !kr_lacks_forces(model) &&
      !kr_has_core(model))
    kr_warn(context, "the model gets no repulsive core, since its energy unit is unknown; "
                     "--energy-unit gives it");
}

const kr_kind kr_atoms_kind = {
    .name_at = name_at,
    .takes_settings = true,
    .needs_structures = true,
    .own_size = sizeof(kr_atoms_state),
    .fit = fit,
    .from_json = from_json,
    .to_json = to_json,
    .describe = kr_describe_atoms,
    .is_isolated_atom = is_isolated_atom,
    .encode_training = kr_encode_training_atoms,
    .copy_encoder = kr_copy_atoms_encoder,
    .encode = kr_encode_atoms,
    .make_operator = make_operator,
    .typical_distance = typical_distance,
    .draw_centers = kr_draw_atoms,
    .write = kr_write_atoms,
    .read = kr_read_atoms,
    .summarize = summarize,
    .note_long_job = kr_note_long_job,
    .warn_of_lacks = warn_of_lacks,
    .has_virials = true,
    .check = check,
    .append_structure = kr_append_structure,
    .keep_structures = keep_structures,
    .atom_count = atom_count,
    .forces_from_rows = kr_structure_forces_from_rows,
    .make_evaluator = kr_atoms_evaluator,
    .measure_reach = kr_measure_atomic_reach,
    .quick_representations = {"fchl19:energy:rcut=6:acut=5:tolerance=0.01:mean=0",
                              "fchl19:solids:tolerance=0.01:mean=0"}};
