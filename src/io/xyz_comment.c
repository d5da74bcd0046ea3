#include "io/xyz_comment.h"

#include "base/memory.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"

#include <stdio.h>

typedef struct {
  kr_xyz_comment *comment;
  kr_lines *lines;
  bool is_extended; /* has Properties or Lattice, and so must keep to the specification */
  bool has_pbc;
} parse;

static char closer_of(char opener) {
  switch (opener) {
  case '"':
  case '\'':
    return opener;
  case '[':
    return ']';
  case '{':
    return '}';
  default:
    return '\0';
  }
}

/* Takes a key or a value, without its quotes or brackets. False if those are not closed. */
static bool take_token(kr_span *rest, bool is_key, kr_span *token) {
  const char *at = rest->start;
  char closer = '\0';
  if (at < rest->end && (!is_key || *at == '"'))
    closer = closer_of(*at);
  if (!closer) {
    while (at < rest->end && !kr_is_blank(*at) && !(is_key && *at == '='))
      at++;
    *token = (kr_span){rest->start, at};
    rest->start = at;
    return true;
  }
  int64_t depth = 1;
  for (at++; at < rest->end; at++) {
    if (*at == '\\' && at + 1 < rest->end)
      at++;
    else if (*at != closer)
      depth += *at == *rest->start;
    else if (--depth == 0)
      break;
  }
  if (at == rest->end)
    return false;
  *token = (kr_span){rest->start + 1, at};
  rest->start = at + 1;
  if (closer == ']' && rest->start < rest->end && !kr_is_blank(*rest->start)) {
    kr_span tail; /* no array after all, as in smiles=[NH4+].[Cl-] */
    kr_next_word(rest, &tail);
    *token = (kr_span){token->start - 1, tail.end};
  }
  return true;
}

static bool is_separator(char c) {
  return kr_is_blank(c) || c == ',' || c == '[' || c == ']';
}

static bool next_element(kr_span *rest, kr_span *element) {
  while (rest->start < rest->end && is_separator(*rest->start))
    rest->start++;
  element->start = rest->start;
  while (rest->start < rest->end && !is_separator(*rest->start))
    rest->start++;
  element->end = rest->start;
  return element->start < element->end;
}

/* How many numbers a value holds, or 0 if it holds anything else. Keeps the first `room`. */
static int64_t read_numbers(kr_span value, double *numbers, int64_t room) {
  int64_t count = 0;
  double number;
  for (kr_span element; next_element(&value, &element); count++) {
    if (!kr_span_number(element, &number))
      return 0;
    if (count < room)
      numbers[count] = number;
  }
  return count;
}

static bool read_lattice(parse *self, kr_span value) {
  bool ok = self->comment->has_cell = read_numbers(value, self->comment->cell, 9) == 9;
  for (int i = 0; ok && i < 9; i++)
    ok = isfinite(self->comment->cell[i]);
  return ok ||
         kr_lines_fail(self->lines, "Lattice must be nine finite numbers in quotes, not '%.*s'",
                       KR_SHOWN(value));
}

static bool read_pbc(parse *self, kr_span value) {
  int count = 0, periodic = 0;
  bool ok = self->has_pbc = true;
  for (kr_span rest = value, flag; ok && next_element(&rest, &flag); count++) {
    bool on = kr_span_is(flag, "T") || kr_span_is(flag, "true") || kr_span_is(flag, "1");
    ok = count < 3 &&
         (on || kr_span_is(flag, "F") || kr_span_is(flag, "false") || kr_span_is(flag, "0"));
    periodic |= on << count;
  }
  self->comment->periodic = count == 1 ? 7 * periodic : periodic;
  return (ok && count % 2) ||
         kr_lines_fail(self->lines, "pbc must be three of T and F in quotes, not '%.*s'",
                       KR_SHOWN(value));
}

static bool read_unit(parse *self, bool is_energy, kr_span value) {
  char spelling[48] = {};
  memcpy(spelling, value.start,
         (size_t)kr_min((int64_t)kr_span_length(value), sizeof spelling - 1));
  return (is_energy ? kr_schema_state_energy_unit : kr_schema_state_length_unit)(
      self->lines->context, self->lines->schema, self->lines->number, spelling);
}

static int64_t intern_key(kr_lines *lines, json_t *names, json_t *lookup, kr_span key) {
  int64_t index = kr_intern(lines->context, names, lookup, key.start, kr_span_length(key));
  if (index < KR_MOST_KEYS)
    return index;
  kr_lines_fail(lines,
                "the file has more than %d different keys; use CSV, npz or HDF5 for features",
                KR_MOST_KEYS);
  return -1;
}

int64_t kr_xyz_array_index(kr_xyz_comment *comment, kr_lines *lines, kr_span name) {
  return intern_key(lines, lines->schema->arrays, comment->array_lookup, name);
}

double *kr_xyz_add_array(kr_xyz_comment *comment, kr_lines *lines, int64_t index, int64_t length) {
  int64_t at = comment->array_length;
  comment->arrays = kr_grow(lines->context, comment->arrays, at + 2 + length, sizeof(double));
  if (!comment->arrays || index < 0)
    return nullptr;
  comment->array_length += 2 + length;
  comment->arrays[at] = (double)index;
  comment->arrays[at + 1] = (double)length;
  return comment->arrays + at + 2;
}

static bool set_cell(parse *self, kr_span key, double cell) {
  kr_xyz_comment *comment = self->comment;
  kr_schema *schema = self->lines->schema;
  bool is_short_energy = !self->is_extended && kr_span_length(key) == 1 && *key.start == 'E';
  if (is_short_energy || kr_span_is(key, "energy"))
    key = kr_span_of("energy");
  int64_t column = intern_key(self->lines, schema->columns, schema->lookup, key);
  if (column < 0)
    return false;
  if (is_short_energy)
    json_object_set_new(schema->lookup, "E", json_integer(column));
  while (comment->column_count <= column)
    comment->columns[comment->column_count++] = kr_text_cell(KR_CELL_MISSING);
  double earlier = comment->columns[column];
  comment->columns[column] = cell;
  bool is_repeated = kr_cell_text(earlier) != KR_CELL_MISSING && earlier != cell;
  return !is_repeated || (!self->is_extended && isnan(cell)) ||
         kr_lines_fail(self->lines, "the key '%.*s' has two values; remove one", KR_SHOWN(key));
}

bool kr_xyz_text_cell(kr_xyz_comment *comment, kr_lines *lines, kr_span text, double *cell) {
  int64_t index = kr_intern(lines->context, lines->schema->texts, comment->text_lookup, text.start,
                            kr_span_length(text));
  *cell = kr_text_cell(index);
  return index >= 0;
}

static bool set_text(parse *self, kr_span key, kr_span value) {
  kr_schema *schema = self->lines->schema;
  if (!kr_span_length(value) ||
      (!self->is_extended && kr_name_count(schema->columns) > KR_MOST_KEYS_OF_TEXT))
    return true;
  double cell;
  return kr_xyz_text_cell(self->comment, self->lines, value, &cell) && set_cell(self, key, cell);
}

static bool mentions(kr_span text, const char *word) {
  for (const char *at = text.start; at + strlen(word) <= text.end; at++)
    if (kr_span_is((kr_span){at, at + strlen(word)}, word))
      return true;
  return false;
}

static bool take_pair(parse *self, kr_span key, kr_span value, bool is_enclosed) {
  if (kr_span_is(key, "Properties")) {
    self->comment->properties = value;
    return true;
  }
  if (kr_span_is(key, "Lattice"))
    return read_lattice(self, value);
  if (kr_span_is(key, "pbc"))
    return read_pbc(self, value);
  if (kr_span_is(key, "energy_unit") || kr_span_is(key, "length_unit"))
    return read_unit(self, kr_span_is(key, "energy_unit"), value);
  double number;
  /* ASE writes a matrix under a key of the user's in this way. */
  static const char json_mark[] = "_JSON ";
  size_t mark = strlen(json_mark);
  if (kr_span_length(value) > mark && memcmp(value.start, json_mark, mark) == 0 &&
      (mentions(key, "stress") || mentions(key, "virial")))
    value.start += mark;
  int64_t count = is_enclosed ? read_numbers(value, &number, 1) : kr_span_number(value, &number);
  if (count <= 1)
    return count ? set_cell(self, key, number) : set_text(self, key, value);
  double *array = kr_xyz_add_array(self->comment, self->lines,
                                   kr_xyz_array_index(self->comment, self->lines, key), count);
  return array && read_numbers(value, array, count);
}

static kr_span without_final(kr_span word, const char *marks) {
  word.end -= kr_span_length(word) && strchr(marks, word.end[-1]);
  return word;
}

/* A number in free text is named by the word before it, as in "energy: -5.07" and "E -76.3", or
 * else by its place among the words. */
static bool take_word(parse *self, kr_span word, kr_span previous, int place, bool is_alone) {
  double number;
  if (self->is_extended || place > KR_MOST_KEYS_OF_TEXT ||
      !kr_span_number(without_final(word, ",;"), &number))
    return true;
  kr_span key = without_final(previous, ":");
  char field[24];
  if (is_alone) {
    key = kr_span_of("energy");
  } else if (!kr_span_length(key) ||
             (key.end == previous.end && !kr_span_is(key, "E") && !kr_span_is(key, "energy"))) {
    snprintf(field, sizeof field, "field%d", place);
    key = kr_span_of(field);
  }
  return set_cell(self, key, number);
}

static bool has_key(kr_span line, const char *key) {
  for (const char *at = line.start; (at = memchr(at, '=', (size_t)(line.end - at))); at++) {
    const char *end = at;
    while (end > line.start && (kr_is_blank(end[-1]) || end[-1] == '"'))
      end--;
    if ((size_t)(end - line.start) >= strlen(key) &&
        kr_span_is((kr_span){end - strlen(key), end}, key))
      return true;
  }
  return false;
}

/* Whether the text starts with another pair, so that the last key has an empty value. */
static bool starts_with_pair(kr_span rest) {
  kr_span word;
  return rest.start < rest.end && kr_is_blank(*rest.start) && kr_next_word(&rest, &word) &&
         !closer_of(*word.start) && memchr(word.start, '=', kr_span_length(word));
}

static bool is_part_of_smiles(kr_span key) {
  int64_t open = 0;
  for (const char *at = key.start; at < key.end; at++)
    open += (*at == '(') - (*at == ')');
  return open != 0;
}

static bool take_value(parse *self, kr_span key, kr_span *rest) {
  kr_span value;
  if (starts_with_pair(*rest))
    return true;
  kr_skip_blanks(rest);
  const char *start = rest->start;
  if (!take_token(rest, false, &value)) {
    rest->start = rest->end;
    return !self->is_extended ||
           kr_lines_fail(self->lines, "the value of '%.*s' lacks its closing %c", KR_SHOWN(key),
                         closer_of(*start));
  }
  bool is_enclosed = value.start != start;
  return !kr_span_length(key) || (!self->is_extended && is_part_of_smiles(key)) ||
         take_pair(self, key, is_enclosed ? value : without_final(value, ",;"), is_enclosed);
}

/* The original files of QM9: "gdb", a number and fifteen properties. The energy is U0. */
static bool read_qm9(parse *self, kr_span line) {
  static const char *const names[] = {"index", "A",    "B",   "C",  "mu",   "alpha",
                                      "homo",  "lumo", "gap", "r2", "zpve", "energy",
                                      "U",     "H",    "G",   "Cv"};
  kr_span word;
  double numbers[KR_COUNT(names)];
  if (!kr_next_word(&line, &word) || !kr_span_is(word, "gdb") ||
      read_numbers(line, numbers, KR_COUNT(names)) != KR_COUNT(names))
    return false;
  for (int i = 0; i < KR_COUNT(names); i++)
    set_cell(self, kr_span_of(names[i]), numbers[i]);
  json_t *lookup = self->lines->schema->lookup;
  json_object_set(lookup, "U0", json_object_get(lookup, "energy"));
  return true;
}

bool kr_xyz_comment_parse(kr_xyz_comment *comment, kr_lines *lines, kr_span line) {
  if (!comment->array_lookup) {
    comment->array_lookup = json_object();
    comment->text_lookup = json_object();
  }
  comment->properties = kr_span_of("");
  comment->has_cell = false;
  comment->column_count = comment->array_length = comment->periodic = 0;
  parse self = {comment, lines, has_key(line, "Properties") || has_key(line, "Lattice"), false};
  comment->is_qm9 = !self.is_extended && read_qm9(&self, line);
  if (comment->is_qm9 ||
      (!self.is_extended && (mentions(line, " xtb: ") || mentions(line, "ORCA-job"))))
    read_unit(&self, true, kr_span_of("hartree"));
  if (comment->is_qm9 || lines->context->status)
    return lines->context->status == KR_OK;
  kr_span key, previous = kr_span_of("");
  for (int place = 1; kr_skip_blanks(&line); place++) {
    if (!take_token(&line, true, &key)) {
      if (self.is_extended)
        return kr_lines_fail(lines, "a key lacks its closing quote");
      break;
    }
    bool is_last = !kr_skip_blanks(&line), is_pair = !is_last && *line.start == '=';
    line.start += is_pair;
    if (!(is_pair ? take_value(&self, key, &line)
                  : take_word(&self, key, previous, place, place == 1 && is_last)))
      return false;
    previous = is_pair ? kr_span_of("") : key;
  }
  /* Nine zeros mark a molecule, whatever pbc says. */
  if (comment->has_cell && (!self.has_pbc || !kr_spanned_axes(comment->cell)))
    comment->periodic = kr_spanned_axes(comment->cell);
  return comment->has_cell || !comment->periodic ||
         kr_lines_fail(lines, "pbc makes the frame periodic, but it has no Lattice; add one");
}

void kr_xyz_comment_release(kr_xyz_comment *comment) {
  kr_free(comment->arrays);
  json_decref(comment->array_lookup);
  json_decref(comment->text_lookup);
}
