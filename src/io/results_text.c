/* Results as CSV and as extended XYZ, which rank 0 writes. */
#include "io/results.h"

#include "base/comm.h"
#include "base/memory.h"
#include "data/columns.h"
#include "data/elements.h"
#include "data/names.h"
#include "data/number.h"
#include "data/record.h"
#include "data/units.h"
#include "io/formats.h"
#include "io/kept_keys.h"
#include "io/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static void put_number(FILE *file, const char *before, double value) {
  fputs(before, file);
  fputs(kr_format_number(value).text, file);
}

static void put_extra(FILE *file, kr_extra extra, int64_t sample, const char *before,
                      const char *between) {
  for (int64_t k = 0; k < extra.width; k++)
    put_number(file, k ? between : before, extra.values[sample * extra.width + k]);
}

static void put_csv_text(FILE *file, const char *prefix, const char *text) {
  const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
  fprintf(file, ",%s%s", quote, prefix);
  for (; *text; text++)
    fprintf(file, *text == '"' ? "%c\"" : "%c", *text);
  fputs(quote, file);
}

/* The input's columns that tell which sample a row is for. */
typedef struct {
  const kr_schema *schema;
  const json_t *names;
  const double *cells; /* name after name, for all the samples */
} identifiers;

static void put_table(FILE *file, const kr_results *results, identifiers kept, int64_t rows) {
  int64_t labels = kr_name_count(results->labels);
  fputs(labels ? "prediction" : "", file);
  for (int64_t j = 1; j < labels; j++)
    put_csv_text(file, "prediction_", kr_name_at(results->labels, j));
  for (int j = 0; j < results->extra_count; j++)
    for (int64_t k = 0; k < results->extras[j].width; k++)
      fprintf(file, results->extras[j].width > 1 ? "%s%s_%lld" : "%s%s",
              labels || j || k ? "," : "", results->extras[j].name, (long long)k + 1);
  for (int64_t j = 0; j < kr_name_count(kept.names); j++)
    put_csv_text(file, kr_is_result_name(results, kr_name_at(kept.names, j)) ? KR_INPUT_PREFIX : "",
                 kr_name_at(kept.names, j));
  fputc('\n', file);
  for (int64_t i = 0; i < rows && !ferror(file); i++) {
    for (int64_t j = 0; j < labels; j++)
      put_number(file, j ? "," : "", results->values[i * labels + j]);
    for (int j = 0; j < results->extra_count; j++)
      put_extra(file, results->extras[j], i, labels || j ? "," : "", ",");
    for (int64_t j = 0; j < kr_name_count(kept.names); j++) {
      double cell = kept.cells[j * rows + i];
      int64_t text = kr_cell_text(cell);
      put_csv_text(file, "",
                   text >= 0                ? kr_name_at(kept.schema->texts, text)
                   : text == KR_CELL_NUMBER ? kr_format_number(cell).text
                                            : "");
    }
    fputc('\n', file);
  }
}

bool kr_write_results_csv(kr_context *context, const kr_data *data, const kr_results *results,
                          const char *path) {
  kr_output text = {};
  int64_t rows = kr_data_count(data);
  json_t *names = kr_identifying_columns(data, results);
  double *cells = kr_allocate(context, rows * kr_name_count(names), sizeof *cells);
  for (int64_t j = 0; kr_agree(context) && j < kr_name_count(names); j++)
    kr_cells_gather(context, data, kr_column_find(data, kr_name_at(names, j)), cells + j * rows);
  if (kr_output_start_text(context, path, "results", &text) && text.stream)
    put_table(text.stream, results, (identifiers){&data->schema, names, cells}, rows);
  kr_free(cells);
  json_decref(names);
  return kr_output_commit(&text);
}

typedef struct {
  FILE *file;
  const kr_results *results;
  double length_in_angstrom;
  bool adds_energy; /* the first label is an energy, and no label has that very name */
  const double *forces, *energies; /* of the next atom, or NULL */
  kr_kept_keys kept;
} frame_writer;

static bool adds_energy(const kr_results *results) {
  for (int64_t j = 0; j < kr_name_count(results->labels); j++)
    if (strcmp(kr_name_at(results->labels, j), "energy") == 0)
      return false;
  return results->forces || results->atom_energies ||
         (results->values && kr_is_energy_name(kr_name_at(results->labels, 0)));
}

static void put_pair(FILE *file, const char *key, double value, bool is_written_as_energy) {
  static const char *const reserved[] = {
      "Properties", "Lattice", "pbc",    "energy_unit", "length_unit", "kernridge_format",
      "prediction", "forces",  "stress", "virial",      "energies",    nullptr};
  bool is_respelt_energy = strcasecmp(key, "energy") == 0 && strcmp(key, "energy") != 0;
  if (is_respelt_energy && is_written_as_energy)
    return;
  kr_put_key(file, is_respelt_energy || kr_is_one_of(key, reserved) ? "prediction_" : "", key);
  put_number(file, "", value);
}

static void put_comment(const frame_writer *self, const kr_sample *sample, int64_t index) {
  FILE *file = self->file;
  const kr_results *results = self->results;
  int64_t labels = kr_name_count(results->labels);
  const double *values = labels ? results->values + index * labels : nullptr;
  for (int i = 0; sample->cell && i < 9; i++)
    put_number(file, i ? " " : "Lattice=\"", sample->cell[i] / self->length_in_angstrom);
  fprintf(file, "%sProperties=species:S:1:pos:R:3%s%s", sample->cell ? "\" " : "",
          self->forces ? ":forces:R:3" : "", self->energies ? ":energies:R:1" : "");
  kr_put_kept_properties(file, &self->kept, sample);
  if (values && self->adds_energy)
    put_number(file, " energy=", values[0]);
  if (values)
    put_number(file, " prediction=", values[0]);
  for (int64_t j = 0; values && j < labels; j++)
    put_pair(file, kr_name_at(results->labels, j), values[j], j == 0 && self->adds_energy);
  for (int j = 0; j < results->extra_count; j++) {
    if (results->extras[j].width == 9 && isnan(results->extras[j].values[9 * index]))
      continue; /* a molecule's stress */
    const char *quote = results->extras[j].width > 1 ? "\"" : "";
    fprintf(file, " %s=", results->extras[j].name);
    put_extra(file, results->extras[j], index, quote, " ");
    fputs(quote, file);
  }
  kr_put_kept_pairs(file, &self->kept, sample);
  if (results->energy_unit)
    fprintf(file, " energy_unit=%s", results->energy_unit);
  if (self->length_in_angstrom != 1)
    fprintf(file, " length_unit=%s", kr_length_unit_name(self->length_in_angstrom));
  fprintf(file, " kernridge_format=%d pbc=\"%c %c %c\"\n", KR_PREDICTIONS_FORMAT,
          "FT"[sample->periodic & 1], "FT"[sample->periodic >> 1 & 1], "FT"[sample->periodic >> 2]);
}

static void put_frame(frame_writer *self, const kr_sample *sample, int64_t index) {
  fprintf(self->file, "%lld\n", (long long)sample->atom_count);
  put_comment(self, sample, index);
  for (int64_t atom = 0; atom < sample->atom_count; atom++) {
    fputs(kr_element_symbol((int)sample->numbers[atom]), self->file);
    for (int i = 0; i < 3; i++)
      put_number(self->file, " ", sample->positions[3 * atom + i] / self->length_in_angstrom);
    for (int i = 0; self->forces && i < 3; i++)
      put_number(self->file, " ", *self->forces++);
    if (self->energies)
      put_number(self->file, " ", *self->energies++);
    kr_put_kept_columns(self->file, &self->kept, sample, atom);
    fputc('\n', self->file);
  }
}

bool kr_write_results_xyz(kr_context *context, const kr_data *data, const kr_results *results,
                          const char *path) {
  kr_output text = {};
  kr_ragged chunk = {};
  bool ok = kr_output_start_text(context, path, "results", &text);
  frame_writer writer = {text.stream,
                         results,
                         data->schema.length_in_angstrom,
                         adds_energy(results),
                         results->forces,
                         results->atom_energies,
                         kr_keep_keys(&data->schema, results)};
  int64_t total = kr_data_count(data), longest = 0;
  for (int64_t i = 0; i < data->samples.local.count; i++)
    longest = kr_max(longest, kr_record_length(&data->samples.local, i));
  int64_t step = kr_slab_rows(kr_largest(context, longest));
  for (int64_t first = 0; ok && first < total; first += step) {
    int64_t count = text.stream ? kr_min(step, total - first) : 0;
    ok = kr_sharded_fetch_run(context, &data->samples, first, count, &chunk);
    for (int64_t i = 0; ok && i < count && !ferror(text.stream); i++) {
      kr_sample sample = kr_sample_view(&chunk, i, data->schema.feature_count);
      put_frame(&writer, &sample, first + i);
    }
  }
  kr_ragged_release(&chunk);
  kr_kept_keys_release(&writer.kept);
  return kr_output_commit(&text);
}

bool kr_append_frame(kr_context *context, const char *path, const kr_sample *frame,
                     double extrapolation) {
  char *text = nullptr;
  size_t size = 0;
  FILE *file = open_memstream(&text, &size);
  kr_results results = {.extra_count = 1,
                        .extras =
                            &(kr_extra){"extrapolation", 1, &(double){fmin(extrapolation, 1e300)}}};
  if (file)
    put_frame(&(frame_writer){.file = file, .results = &results, .length_in_angstrom = 1}, frame,
              0);
  bool ok =
      file && !(ferror(file) | fclose(file))
          ? kr_append_to_file(context, path, text, size)
          : kr_fail(context, KR_ERROR_MEMORY, "out of memory for the frame to add to %s", path);
  free(text);
  return ok;
}
