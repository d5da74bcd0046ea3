/* Tables of separated values. */
#include "base/memory.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"
#include "io/csv_row.h"
#include "io/parser.h"

#include <stdio.h>

typedef struct {
  kr_lines *lines;
  kr_csv_layout layout;
  kr_csv_row row;
  char decimal_mark; /* the first one seen */
  double *columns;
  char *unquoted;
  json_t *text_lookup;
  int64_t summary_line; /* of the latest row, if it is the first to have a word such as Total */
} csv;

/* The index of a cell's text in `names`. -1 after a failure. */
static int64_t intern_cell(csv *self, json_t *names, json_t *lookup, kr_span text) {
  kr_context *context = self->lines->context;
  if (!(self->unquoted = kr_grow(context, self->unquoted, (int64_t)kr_span_length(text), 1)))
    return -1;
  size_t length = 0;
  for (const char *at = text.start; at < text.end; at++) {
    self->unquoted[length++] = *at;
    at += *at == '"' && at + 1 < text.end && at[1] == '"';
  }
  return kr_intern(context, names, lookup, self->unquoted, length);
}

static bool name_columns(csv *self) {
  kr_schema *schema = self->lines->schema;
  bool has_header = self->layout.header_line > 0;
  for (int64_t j = 0; j < self->layout.width; j++) {
    char numbered[32];
    kr_span name = has_header ? self->row.cells[j].text : kr_span_of("");
    if (!kr_span_length(name)) {
      snprintf(numbered, sizeof numbered, "column%lld", (long long)j + 1);
      name = kr_span_of(has_header && j == 0 ? KR_INDEX_COLUMN : numbered);
    }
    if (intern_cell(self, schema->columns, schema->lookup, name) != j)
      return kr_lines_fail(self->lines, "the header names two columns '%.*s'; rename one",
                           KR_SHOWN(name));
  }
  return true;
}

static bool start(void *state, kr_lines *lines) {
  csv *self = state;
  kr_csv_layout *layout = &self->layout;
  self->lines = lines;
  self->text_lookup = json_object();
  lines->schema->is_table = true;
  if (!kr_csv_find_layout(lines, layout))
    return false;
  lines->can_rewind = false;
  self->row.separator = layout->separator;
  bool has_title = false;
  while (lines->number + 1 < layout->first_line && kr_csv_next_row(lines, &self->row))
    has_title |= self->row.filled && !self->row.is_comment;
  if (layout->header_line && !kr_csv_next_row(lines, &self->row))
    return false;
  if (has_title || layout->may_be_header || (layout->header_line && self->row.numbers))
    kr_warn(lines->context, "%s: line %lld is taken as the %s", lines->schema->source,
            (long long)layout->first_line, layout->header_line ? "header" : "first row");
  self->columns = kr_allocate(lines->context, layout->width, sizeof *self->columns);
  return self->columns && name_columns(self);
}

/* With both marks in one file, one of them may group thousands. */
static bool check_decimal_mark(csv *self, const kr_csv_cell *cell) {
  if (!self->decimal_mark && cell->decimal_mark == ',')
    kr_note(self->lines->context, "%s: the comma in '%.*s' is taken as a decimal mark",
            self->lines->schema->source, KR_SHOWN(cell->text));
  if (!self->decimal_mark)
    self->decimal_mark = cell->decimal_mark;
  return cell->decimal_mark == self->decimal_mark ||
         kr_lines_fail(
             self->lines,
             "'%.*s' is ambiguous, as earlier numbers have '%c' for a decimal mark; use one "
             "mark, and no separator of thousands",
             KR_SHOWN(cell->text), self->decimal_mark);
}

static bool convert_cell(csv *self, const kr_csv_cell *cell, double *value) {
  if (cell->kind == KR_CSV_NUMBER) {
    *value = cell->number;
    return !cell->decimal_mark || check_decimal_mark(self, cell);
  }
  int64_t text = KR_CELL_MISSING;
  static const char *const summaries[] = {"total",   "totals", "grand total", "sum",
                                          "average", "mean",   nullptr};
  json_t *texts = self->lines->schema->texts;
  int64_t known = kr_name_count(texts);
  if (cell->kind == KR_CSV_TEXT)
    text = intern_cell(self, texts, self->text_lookup, cell->text);
  if (text == known && known && kr_is_one_of(kr_name_at(texts, text), summaries))
    self->summary_line = self->row.line;
  *value = kr_text_cell(text);
  return self->lines->context->status == KR_OK;
}

static bool next_sample(void *state, kr_ragged *records) {
  csv *self = state;
  kr_context *context = self->lines->context;
  const kr_csv_row *row = &self->row;
  int64_t width = self->layout.width;
  do {
    if (!kr_csv_next_row(self->lines, &self->row))
      return self->summary_line && kr_fail_in(context, self->lines->schema, self->summary_line,
                                              "the last row seems to sum up the others; remove it "
                                              "or, if it is a sample, move it up");
    if (row->has_open_quote)
      return kr_fail_in(context, self->lines->schema, row->line,
                        "a quote is not closed; close it, or double a quote inside a cell");
  } while (!row->filled || row->is_comment);
  self->summary_line = 0;
  if (row->count < width || row->filled > width)
    return kr_fail_in(context, self->lines->schema, row->line,
                      "the row has %lld columns, but the %s has %lld; it is truncated, or has a "
                      "separator too many or too few",
                      (long long)row->count, self->layout.header_line ? "header" : "table",
                      (long long)width);
  for (int64_t j = 0; j < width; j++)
    if (!convert_cell(self, row->cells + j, self->columns + j))
      return false;
  kr_sample sample = {.place = row->line, .column_count = width, .columns = self->columns};
  return kr_sample_append(context, records, &sample, 0);
}

static void release(void *state) {
  csv *self = state;
  kr_free(self->row.cells);
  kr_free(self->columns);
  kr_free(self->unquoted);
  json_decref(self->text_lookup);
}

const kr_parser kr_csv_parser = {sizeof(csv), start, next_sample, release};
