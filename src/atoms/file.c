/* The axes and the structures in a model's file. */
#include "atoms/parts.h"
#include "base/lists.h"
#include "interface/form.h"
#include "io/store_ragged.h"

#include <stdio.h>
#include <string.h>

static kr_word axes_name(const kr_basis *basis, int type) {
  kr_word name;
  snprintf(name.text, sizeof name.text, "axes/%s",
           kr_element_symbol(basis->settings.numbers[type]));
  return name;
}

/* The structures alone, since their points are soon made again; but centres are whole. */
bool kr_write_atoms(kr_context *context, kr_store *store, const kr_model *model) {
  const kr_basis *basis = kr_basis_of(model);
  const kr_ragged *whole = &model->structures.local;
  kr_ragged bare = {};
  for (int64_t i = 0; i < whole->count && !context->status; i++) {
    int64_t length = model->form->has_centers
                         ? kr_record_length(whole, i)
                         : kr_bare_length((int64_t)kr_record(whole, i)[KR_ATOM_COUNT]);
    double *record = kr_ragged_append(context, &bare, length);
    if (record)
      memcpy(record, kr_record(whole, i), (size_t)length * sizeof *record);
  }
  bool ok = kr_store_write_ragged(context, store, "structures", &model->structures, &bare);
  for (int type = 0; ok && type < basis->settings.types; type++)
    ok = kr_store_write_whole(context, store, axes_name(basis, type).text, KR_FLOAT64,
                              basis->features + 1, basis->widths[type], basis->axes[type]);
  kr_ragged_release(&bare);
  return ok && (!model->form->has_centers || kr_write_records(context, store, &model->records));
}

static bool read_axes(kr_model_reader self, kr_pool *pool, kr_basis *basis) {
  for (int type = 0; type < basis->settings.types; type++) {
    kr_word name = axes_name(basis, type);
    int64_t rows, width;
    if (!kr_store_shape(self.context, self.store, name.text, &rows, &width) ||
        !kr_require(self, width > 0 && width % 8 == 0 && width < basis->features + 8, name.text) ||
        !(basis->axes[type] =
              kr_read_array(self, pool, name.text, KR_FLOAT64, basis->features + 1, width)))
      return false;
    basis->widths[type] = width;
    basis->widest = kr_max(basis->widest, width);
  }
  return true;
}

static bool is_sound_center(const kr_basis *basis, const double *record, int64_t length) {
  return length > kr_bare_length(1) &&
         kr_structure_is_sound(&basis->settings, record, kr_bare_length(1)) &&
         length == kr_bare_length(1) + basis->widths[(int)record[KR_STRUCTURE_HEADER]] &&
         kr_all_finite(record, length);
}

bool kr_read_atoms(kr_model_reader self, kr_model *model) {
  kr_context *context = self.context;
  int64_t total, columns;
  if (!kr_require(self, model->encoder.metric == KR_SQUARED_EUCLIDEAN, "description") ||
      !read_axes(self, &model->encoder.pool, kr_basis_of(model)) ||
      !kr_store_shape(context, self.store, "structures/ends", &total, &columns) ||
      !kr_require(self, total > 0 && !columns, "structures"))
    return false;
  int64_t first = kr_share_start(total, context->rank, context->ranks);
  kr_ragged bare = {};
  bool sound = true,
       ok = kr_store_read_ragged(context, self.store, "structures", first,
                                 kr_share_start(total, context->rank + 1, context->ranks) - first,
                                 &bare, &sound);
  for (int64_t i = 0; sound && i < bare.count; i++) {
    const double *record = kr_record(&bare, i);
    sound = (!model->form->has_centers
                 ? kr_structure_is_sound(&kr_basis_of(model)->settings, record,
                                         kr_record_length(&bare, i))
                 : is_sound_center(kr_basis_of(model), record, kr_record_length(&bare, i))) &&
            (kr_fits_gradients(model) || record[KR_FORCE_ROWS] + record[KR_STRAIN_ROWS] == 0);
  }
  ok = ok && kr_require(self, sound, "structures");
  if (model->form->has_centers) {
    model->structures.local = bare;
    return ok && kr_sharded_join(context, &model->structures) &&
           kr_read_records(self, kr_basis_of(model)->features, &model->records) &&
           kr_require(self, model->records.total == total, "records");
  }
  ok = ok && kr_encode_bare(context, model, &bare, &model->records, &model->structures);
  kr_ragged_release(&bare);
  return ok;
}
