/* The kind `molecule`: a table of computed features, which with forces has an operator of its own.
 */
#include "data/distances.h"
#include "molecule/operator.h"
#include "molecule/parts.h"

static void to_json(const kr_representation *self, json_t *json) {
  const kr_molecule_state *own = self->own;
  if (own->molecule.atoms)
    json_object_set_new(json, "molecule", kr_molecule_to_json(&own->molecule));
}

static void release(void *own) {
  kr_molecule_release(&((kr_molecule_state *)own)->molecule);
}

/* From the permutations of the atoms to those of their pairs. */
static bool find_maps(kr_context *context, kr_encoder *encoder) {

  if (!encoder->representation.is_smooth)
    return true;
  const kr_permutations *group =
      &((kr_molecule_state *)encoder->representation.own)->molecule.group;
  int64_t width = kr_round_up(encoder->representation.width, KR_FEATURE_GROUP);
  int32_t *maps = KR_TAKE(context, &encoder->pool, int32_t, group->count *width);
  for (int64_t g = 0; maps && g < group->count; g++) {
    const int32_t *images = group->images + g * group->atoms;
    for (int32_t k = 0; k < width; k++)
      maps[g * width + k] = k;
    for (int64_t i = 0; i < group->atoms; i++)
      for (int64_t j = 0; j < i; j++)
        maps[g * width + kr_pair_index(i, j)] = (int32_t)kr_pair_index(images[i], images[j]);
  }
  encoder->maps = (kr_feature_maps){group->count, width, maps};
  return kr_agree(context);
}

static bool encode_training(kr_context *context, const kr_data *data, bool standardize,
                            kr_model *model) {
  return find_maps(context, &model->encoder) &&
         kr_encode_training_rows(context, data, standardize, model);
}

static bool copy_encoder(kr_context *context, const kr_encoder *original, const bool *muted,
                         kr_encoder *copy) {
  return kr_mute_features(context, original, muted, copy) && find_maps(context, copy);
}

static bool encode(kr_context *context, const kr_model *model, const kr_data *data,
                   kr_sharded *records, kr_sharded *queries) {
  if (!queries || !model->fits_forces)
    return kr_encode_rows(context, model, data, records, queries);
  for (int64_t i = 0; i < data->samples.local.count && !context->status; i++)
    kr_append_molecule(context, model, data, i, (kr_labelled){.has_energy = true}, &queries->local,
                       nullptr);
  return kr_sharded_join(context, queries);
}

static int64_t atom_count(const kr_model *model, const double *) {
  return kr_molecule_state_of(model)->molecule.atoms;
}

static kr_operator *make_operator(kr_context *context, const kr_model *model,
                                  const kr_sharded *on) {
  return on == &model->records
             ? kr_rows_operator(context, model, on)
             : kr_forces_operator(context, model->kernel, atom_count(model, nullptr),
                                  model->encoder.scale, model->encoder.maps);
}

static bool keep_structures(kr_context *context, kr_ragged *records, kr_model *model) {
  model->structures.local = *records;
  *records = (kr_ragged){};
  return kr_sharded_join(context, &model->structures);
}

static bool read_samples(kr_model_reader reader, kr_model *model) {
  return find_maps(reader.context, &model->encoder) && kr_read_molecules(reader, model);
}

static void summarize(const kr_model *model, json_t *summary) {
  if (model->encoder.representation.is_smooth)
    json_object_update_new(summary,
                           json_pack("{sI sI}", "atoms", (json_int_t)atom_count(model, nullptr),
                                     "permutations", (json_int_t)model->encoder.maps.count));
}

const kr_kind kr_molecule_kind = {
    .name_at = kr_descriptor_name_at,
    .joins = true,
    .needs_structures = true,
    .own_size = sizeof(kr_molecule_state),
    .fit = kr_fit_descriptors,
    .from_json = kr_descriptors_from_json,
    .to_json = to_json,
    .release = release,
    .describe = kr_describe_rows,
    .compute_rows = kr_compute_descriptors,
    .encode_training = encode_training,
    .copy_encoder = copy_encoder,
    .encode = encode,
    .make_operator = make_operator,
    .write = kr_write_molecules,
    .read = read_samples,
    .summarize = summarize,
    .check = kr_check_molecule,
    .append_structure = kr_append_molecule,
    .keep_structures = keep_structures,
    .atom_count = atom_count,
    .forces_from_rows = kr_molecule_forces_from_rows,
    .take_coefficients = kr_fold_molecules,
    .make_evaluator = kr_molecule_evaluator,
    .measure_reach = kr_measure_molecule_reach,
    .quick_representations = {"inverse-distance", "inverse-distance"}};
