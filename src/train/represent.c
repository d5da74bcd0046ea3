/* `represent`: the features, written to a file. */
#include "base/comm.h"
#include "io/write.h"
#include "kernel/describer.h"
#include "train/choose.h"

#include <omp.h>
#include <string.h>

typedef struct {
  const kr_representation *representation;
  const kr_data *data;
  int64_t first;
  double *features;
} feature_slab;

static bool copy_features(kr_context *context, void *user, int64_t sample, const double *features,
                          kr_overflow overflow) {
  (void)context, (void)overflow;
  const feature_slab *slab = user;
  int64_t width = slab->representation->width;
  memcpy(slab->features + (sample - slab->first) * width, features, (size_t)width * sizeof(double));
  return true;
}

static bool fill_slab(kr_context *context, void *user, int64_t first, int64_t count,
                      double *features) {
  feature_slab *slab = user;
  slab->first = first;
  slab->features = features;
  return kr_representation_compute(context, slab->representation, slab->data, first, count,
                                   copy_features, slab);
}

static void describe_atoms(const kr_basis *basis, const double *record, double *work,
                           double *features) {
  kr_describer describer = kr_describer_start(basis, kr_structure_view(record), work);
  for (int64_t atom = 0; atom < describer.structure.sample.atom_count;
       atom++, features += basis->features) {
    kr_describer_visit(&describer, atom);
    kr_describe(&describer, nullptr, false);
    for (int64_t j = 0; j < basis->features; j++)
      features[kr_fchl19_published_place(&basis->settings, j)] = describer.features[j];
  }
}

static bool fill_atom_slab(kr_context *context, void *user, int64_t first, int64_t count,
                           double *features) {
  const feature_slab *slab = user;
  kr_basis basis = kr_basis_start(&slab->representation->fchl19);
  kr_ragged bare = {};
  for (int64_t i = first; i < first + count && !context->status; i++)
    kr_append_structure(context, slab->representation, slab->data, i, true, false, false, &bare);
  int64_t step = kr_describer_size(&basis, kr_most_atoms(&bare));
  double *work = kr_allocate(context, step * context->threads, sizeof *work);
  bool ok = kr_agree(context);
#pragma omp parallel for schedule(dynamic)
  for (int64_t i = 0; i < (ok && bare.offsets ? count : 0); i++) {
    int64_t atoms_before =
        (bare.offsets[i] - i * kr_bare_length(0)) / (kr_bare_length(1) - kr_bare_length(0));
    describe_atoms(&basis, kr_record(&bare, i), work + step * omp_get_thread_num(),
                   features + atoms_before * basis.features);
  }
  kr_free(work);
  kr_ragged_release(&bare);
  return ok;
}

kr_status kr_write_features(kr_context *context, const kr_data *data, const kr_options *options,
                            const char *path) {
  if (!kr_begin(context, &options))
    return context->status;
  kr_settings choice;
  kr_representation representation = {};
  feature_slab slab = {.representation = &representation, .data = data};
  json_t *labels = kr_labels_to_leave_out(context, data, options), *description = nullptr;
  if (labels && kr_first_choice(context, data, options, false, &choice) &&
      kr_representation_fit(context, data, choice.representation, labels, options, &representation))
    description = kr_representation_to_json(&representation);
  if (description && kr_write_feature_file(
                         context, data, description, representation.width, representation.is_atomic,
                         representation.is_atomic ? fill_atom_slab : fill_slab, &slab, path))
    kr_report_all(context, json_pack("{sI ss sI}", "samples", (json_int_t)data->samples.total,
                                     "representation", representation.name, "features",
                                     (json_int_t)representation.width));
  json_decref(description);
  json_decref(labels);
  kr_representation_release(&representation);
  return context->status;
}
