#include "io/csv_row.h"

#include "base/memory.h"
#include "data/record.h"

/* Bounds the work that an unclosed quote causes. */
enum { MAX_LINES_IN_A_ROW = 64 };

static bool is_missing(kr_span text) {
  static const char *const marks[] = {"", "NA", "N/A", "#N/A", "<NA>", "null", "None", "?", "-"};
  for (int i = 0; i < KR_COUNT(marks); i++)
    if (kr_span_is(text, marks[i]))
      return kr_span_length(text) != 2 || memcmp(text.start, "Na", 2) != 0; /* sodium */
  return false;
}

static kr_csv_cell classify(kr_span text, char separator) {
  kr_csv_cell cell = {.text = text, .kind = KR_CSV_NUMBER};
  if (kr_span_number(text, &cell.number))
    cell.decimal_mark = separator != ',' && memchr(text.start, '.', kr_span_length(text)) ? '.' : 0;
  else if (separator != ',' && kr_parse_number(text.start, text.end, ',', &cell.number))
    cell.decimal_mark = ',';
  else if (kr_span_is(text, "true") || kr_span_is(text, "false"))
    cell.number = kr_span_is(text, "true");
  else
    cell.kind = is_missing(text) ? KR_CSV_MISSING : KR_CSV_TEXT;
  return cell;
}

static bool separates(char c, char separator) {
  return separator == ' ' ? kr_is_blank(c) : c == separator;
}

/* Leaves `rest` at the separator after the cell. False if its quote is not closed. */
static bool take_cell(kr_span *rest, char separator, kr_span *text) {
  const char *at = rest->start, *closing = nullptr;
  while (at < rest->end && *at == ' ')
    at++;
  const char *start = at;
  if (at < rest->end && *at == '"')
    for (at++; !closing; at++) {
      if (!(at = memchr(at, '"', (size_t)(rest->end - at))))
        return false;
      if (at + 1 < rest->end && at[1] == '"')
        at++;
      else
        closing = at;
    }
  while (at < rest->end && !separates(*at, separator))
    at++;
  *text = kr_trim((kr_span){start, at});
  if (closing && closing + 1 == text->end)
    *text = kr_trim((kr_span){start + 1, closing});
  rest->start = at;
  return true;
}

static bool split(kr_lines *lines, kr_span line, kr_csv_row *row) {
  kr_span rest = line, text;
  bool has_hash = kr_skip_blanks(&line) && *line.start == '#';
  row->is_comment = has_hash && (kr_span_length(line) == 1 || kr_is_blank(line.start[1]));
  if (row->is_comment)
    rest.start = line.start + 1; /* NumPy writes its header so */
  row->count = row->filled = row->numbers = row->texts = 0;
  for (; row->separator != ' ' || kr_skip_blanks(&rest); rest.start++) {
    if ((row->has_open_quote = !take_cell(&rest, row->separator, &text)))
      break;
    if (row->count == KR_MAX_COLUMNS)
      return kr_lines_fail(lines, "the row has more than %d columns; use npz or HDF5",
                           KR_MAX_COLUMNS);
    if (row->count % 64 == 0 &&
        !(row->cells = kr_grow(lines->context, row->cells, row->count + 64, sizeof *row->cells)))
      return false;
    kr_csv_cell cell = row->cells[row->count++] = classify(text, row->separator);
    row->filled = kr_span_length(text) ? row->count : row->filled;
    row->numbers += cell.kind == KR_CSV_NUMBER;
    row->texts += cell.kind == KR_CSV_TEXT;
    if (rest.start == rest.end)
      break;
  }
  row->is_comment |= has_hash && !row->numbers;
  row->has_open_quote &= !row->is_comment;
  return true;
}

bool kr_csv_next_row(kr_lines *lines, kr_csv_row *row) {
  kr_span line;
  row->has_open_quote = false;
  if (!kr_lines_next(lines, &line))
    return false;
  row->line = lines->number;
  while (split(lines, line, row) && row->has_open_quote) {
    if (lines->number + 1 - row->line == MAX_LINES_IN_A_ROW || !kr_lines_extend(lines, &line)) {
      row->count = row->filled = row->numbers = row->texts = 0; /* the cells may have moved */
      break;
    }
  }
  return lines->context->status == KR_OK;
}
