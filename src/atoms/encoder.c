/* From samples to the records of atoms/structure.h, and to each atom's features. */
#include "atoms/describer.h"
#include "atoms/parts.h"

#include <omp.h>
#include <string.h>

bool kr_append_bare(kr_context *context, const kr_representation *representation,
                    const kr_data *data, int64_t index, bool value, bool forces, bool strain,
                    kr_ragged *bare) {
  kr_sample sample = kr_data_sample(data, index);
  double *record = kr_representation_check(context, representation, data, &sample, nullptr)
                       ? kr_ragged_append(context, bare, kr_bare_length(sample.atom_count))
                       : nullptr;
  if (record)
    kr_structure_write(&((kr_atoms_state *)representation->own)->basis.settings, &sample, value,
                       forces, strain, record);
  return record != nullptr;
}

static bool list_structures(kr_context *context, const kr_model *model, const kr_data *data,
                            kr_sharded *bare) {
  for (int64_t i = 0; i < data->samples.local.count && !context->status; i++)
    kr_append_bare(context, &model->encoder.representation, data, i, true, false, false,
                   &bare->local);
  return kr_sharded_join(context, bare);
}

bool kr_encode_bare(kr_context *context, const kr_model *model, const kr_ragged *bare,
                    kr_sharded *records, kr_sharded *structures) {
  if (!context->status)
    kr_describe_structures(context, kr_basis_of(model), bare,
                           structures ? &structures->local : nullptr, model->encoder.scale,
                           records ? &records->local : nullptr);
  return (!records || kr_sharded_join(context, records)) &&
         (!structures || kr_sharded_join(context, structures));
}

bool kr_encode_atoms(kr_context *context, const kr_model *model, const kr_data *data,
                     kr_sharded *records, kr_sharded *structures) {
  kr_sharded bare = {};
  bool ok = list_structures(context, model, data, &bare) &&
            kr_encode_bare(context, model, &bare.local, records, structures);
  kr_sharded_release(&bare);
  return ok;
}

bool kr_encode_training_atoms(kr_context *context, const kr_data *data, bool standardize,
                              kr_model *model) {
  if (standardize || model->encoder.metric != KR_SQUARED_EUCLIDEAN)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "%s takes the kernels gaussian, matern32 and matern52, and no --standardize",
                   kr_basis_of(model)->settings.descriptor->name);
  kr_sharded bare = {};
  bool ok = list_structures(context, model, data, &bare) &&
            kr_basis_fit(context, &model->encoder.pool, &bare, kr_basis_of(model)) &&
            kr_encode_bare(context, model, &bare.local, &model->records, &model->structures);
  kr_sharded_release(&bare);
  return ok;
}

bool kr_copy_atoms_encoder(kr_context *context, const kr_encoder *original, const bool *muted,
                           kr_encoder *copy) {
  const kr_atoms_state *from = original->representation.own;
  kr_basis *basis = &((kr_atoms_state *)copy->representation.own)->basis;
  kr_basis_copy(context, &copy->pool, &from->basis, basis);
  for (int64_t j = 0; muted && !context->status && j < basis->features; j++)
    if (muted[kr_published_place(&basis->settings, j)]) { /* users count in that order */
      copy->scale[j] = 0;
      for (int type = 0; type < basis->settings.types; type++)
        memset(basis->axes[type] + j * basis->widths[type], 0,
               (size_t)basis->widths[type] * sizeof(double));
    }
  return kr_agree(context);
}

static void describe_structure(const kr_basis *basis, const double *record, double *work,
                               double *features) {
  kr_describer describer = kr_describer_start(basis, kr_structure_view(record), work);
  for (int64_t atom = 0; atom < describer.structure.sample.atom_count;
       atom++, features += basis->features) {
    kr_describer_visit(&describer, atom);
    kr_describe(&describer, nullptr, false);
    for (int64_t j = 0; j < basis->features; j++)
      features[kr_published_place(&basis->settings, j)] = describer.features[j];
  }
}

bool kr_describe_atoms(kr_context *context, const kr_representation *self, const kr_data *data,
                       int64_t first, int64_t count, double *features) {

  kr_basis basis = kr_basis_start(&((kr_atoms_state *)self->own)->basis.settings);
  kr_ragged bare = {};
  for (int64_t i = first; i < first + count && !context->status; i++)
    kr_append_bare(context, self, data, i, true, false, false, &bare);
  int64_t step = kr_describer_size(&basis, kr_most_atoms(&bare));
  double *work = kr_allocate(context, step * context->threads, sizeof *work);
  bool ok = kr_agree(context);
#pragma omp parallel for schedule(dynamic)
  for (int64_t i = 0; i < (ok && features && bare.offsets ? count : 0); i++) {
    int64_t atoms_before =
        (bare.offsets[i] - i * kr_bare_length(0)) / (kr_bare_length(1) - kr_bare_length(0));
    describe_structure(&basis, kr_record(&bare, i), work + step * omp_get_thread_num(),
                       features + atoms_before * basis.features);
  }
  kr_free(work);
  kr_ragged_release(&bare);
  return ok;
}
