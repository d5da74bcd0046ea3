/* Telling a table's separator, title and header from its first rows. */
#include "io/csv_row.h"

#include "base/memory.h"
#include "data/schema.h"

#include <math.h>
#include <stdio.h>

enum { SURVEYED_LINES = 200, SURVEYED_BYTES = 4 << 20, FEWEST_SURVEYED_LINES = 8 };

/* What the first rows hold under one separator. The typical row is the last with the most numbers.
 */
typedef struct {
  int64_t numbers, rows;
  bool has_fractions;
  kr_csv_row typical; /* its cells keep their kinds, but not their text */
} survey;

static bool next_surveyed_row(kr_lines *lines, kr_csv_row *row) {
  while (lines->number < SURVEYED_LINES &&
         (lines->next < SURVEYED_BYTES || lines->number < FEWEST_SURVEYED_LINES) &&
         kr_csv_next_row(lines, row))
    if (row->filled)
      return true;
  return false;
}

static survey take_survey(kr_lines *lines, char separator) {
  survey found = {.typical.separator = separator};
  kr_csv_row row = {.separator = separator};
  for (kr_lines_rewind(lines); next_surveyed_row(lines, &row);) {
    if (row.is_comment)
      continue;
    found.rows++;
    found.numbers += row.numbers;
    for (int64_t j = 0; j < row.count; j++)
      found.has_fractions |=
          row.cells[j].kind == KR_CSV_NUMBER && row.cells[j].number != floor(row.cells[j].number);
    if (row.numbers >= found.typical.numbers) {
      kr_csv_row spare = found.typical;
      found.typical = row;
      row = spare;
    }
  }
  kr_free(row.cells);
  return found;
}

/* The separator that gives the most numbers. In a tie, 1,5;2,5 and 1,5|2,5 have decimal commas. */
static survey best_survey(kr_lines *lines) {
  survey best = take_survey(lines, ';');
  for (const char *separator = "\t,| "; *separator; separator++) {
    survey other = take_survey(lines, *separator);
    /* Blanks also part the words of text cells, as in "run 1", so they must do more than that. */
    bool is_better = other.numbers > best.numbers &&
                     (*separator != ' ' || best.typical.filled < 2 ||
                      other.typical.texts < best.typical.texts + (best.typical.numbers < 2));
    is_better |= other.numbers && other.numbers == best.numbers && best.typical.texts &&
                 !other.typical.texts;
    kr_free(is_better ? best.typical.cells : other.typical.cells);
    best = is_better ? other : best;
  }
  return best;
}

static bool is_like_data(const kr_csv_row *row, const kr_csv_row *typical) {
  if (row->is_comment || !row->numbers || row->count < typical->filled)
    return false;
  for (int64_t j = 0; j < typical->filled; j++)
    if (row->cells[j].kind == KR_CSV_TEXT && typical->cells[j].kind == KR_CSV_NUMBER)
      return false;
  return true;
}

/* A spreadsheet pads a title with empty cells. */
static bool has_width_of(const kr_csv_row *row, const kr_csv_row *typical) {
  return row->filled == typical->filled ||
         (row->count == typical->count && 2 * (row->numbers + row->texts) > row->count);
}

/* The header that pandas gives columns without names: 0,1,2 or, with its index, ,0,1,2. */
static bool counts_columns(const kr_csv_row *row, const survey *table) {
  int64_t skipped = !kr_span_length(row->cells[0].text);
  for (int64_t j = skipped; j < row->filled; j++)
    if (row->cells[j].kind != KR_CSV_NUMBER || row->cells[j].number != (double)(j - skipped) ||
        kr_span_length(row->cells[j].text) > (size_t)snprintf(nullptr, 0, "%lld", (long long)j))
      return false;
  return row->filled >= 3 && (skipped || table->has_fractions);
}

static void take_header(const kr_csv_row *row, const kr_csv_row *typical, kr_csv_layout *layout) {
  layout->first_line = layout->header_line = row->line;
  layout->width = kr_max(row->filled, kr_min(row->count, typical->filled));
}

/* The header is the first full row of names. Failing that, it is the last row above the data that
 * is more than a title; if that has the wrong width, the first row of data will be refused. */
static void find_header(kr_lines *lines, const survey *table, kr_csv_layout *layout) {
  const kr_csv_row *typical = &table->typical;
  kr_csv_row row = {.separator = typical->separator};
  *layout = (kr_csv_layout){.separator = row.separator, .width = typical->filled};
  for (kr_lines_rewind(lines); next_surveyed_row(lines, &row);) {
    bool is_full = has_width_of(&row, typical);
    if (is_like_data(&row, typical)) {
      if (!layout->header_line && counts_columns(&row, table))
        take_header(&row, typical, layout);
      if (!layout->header_line)
        layout->first_line = row.line;
      layout->may_be_header = !layout->header_line && row.texts;
      break;
    }
    if (row.is_comment ? is_full && !row.numbers : is_full || row.numbers || row.texts > 1)
      take_header(&row, typical, layout);
    if (is_full && !row.is_comment && (!row.numbers || row.count > 2))
      break;
  }
  kr_free(row.cells);
}

bool kr_csv_find_layout(kr_lines *lines, kr_csv_layout *layout) {
  survey table = best_survey(lines);
  if (!table.numbers && table.rows > 1)
    kr_fail_in(
        lines->context, lines->schema, 0,
        "this is neither XYZ nor a table of numbers separated by commas, semicolons, tabs or "
        "blanks");
  find_header(lines, &table, layout);
  kr_free(table.typical.cells);
  kr_lines_rewind(lines);
  return lines->context->status == KR_OK;
}
