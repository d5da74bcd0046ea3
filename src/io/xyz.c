/* Frames of plain and extended XYZ (github.com/libAtoms/extxyz). */
#include "base/memory.h"
#include "data/columns.h"
#include "data/elements.h"
#include "data/names.h"
#include "data/normalize.h"
#include "data/record.h"
#include "data/schema.h"
#include "io/parser.h"
#include "io/xyz_comment.h"

#include <ctype.h>

/* After a frame of QM9 come its frequencies, SMILES and InChI. */
enum { QM9_LAST_LINES = 3, MAX_PROPERTIES = 256, MAX_PROPERTY_WIDTH = 100000 };

constexpr double DEUTERIUM_MASS = 2.01410177812;
constexpr double TRITIUM_MASS = 3.0160492779;

/* Some columns of the atom lines. */
typedef struct {
  enum { ELEMENT, POSITION, ARRAY } role;
  char type; /* R, I, L or S */
  int64_t width, array;
} property;

typedef struct {
  kr_lines *lines;
  kr_xyz_comment comment;
  char *declaration; /* the Properties that `properties` come from; empty for plain XYZ */
  property properties[MAX_PROPERTIES];
  int property_count;
  int64_t width, array_width; /* the columns of an atom line, and those that go to arrays */
  int64_t room;               /* in atoms, of the next five */
  double *numbers, *positions, *array_rows;
  double *extras; /* in plain XYZ: three numbers after each position */
  double *masses; /* zero, but for the isotopes that have a symbol of their own */
  int64_t atoms_with_extras, isotopes;
} xyz;

static kr_span next_field(kr_span *rest) {
  const char *colon = memchr(rest->start, ':', kr_span_length(*rest));
  kr_span field = {rest->start, colon ? colon : rest->end};
  rest->start = colon ? colon + 1 : rest->end;
  return field;
}

static bool has_role(const xyz *self, unsigned role) {
  for (int i = 0; i < self->property_count; i++)
    if (self->properties[i].role == role)
      return true;
  return false;
}

/* Returns the index of an array of atoms in the schema, or -1 after a failure. */
static int64_t declare_array(xyz *self, kr_span name, char type, int64_t width) {
  const kr_schema *schema = self->lines->schema;
  int64_t array = kr_xyz_array_index(&self->comment, self->lines, name);
  if (array >= 0)
    json_object_set_new(schema->atom_arrays, kr_name_at(schema->arrays, array),
                        json_sprintf("%c:%ld", type, (long)width));
  return array;
}

static bool add_property(xyz *self, kr_span *rest) {
  kr_span name = next_field(rest), type = next_field(rest);
  bool is_numeric = kr_span_is(type, "R") || kr_span_is(type, "I");
  double width;
  if (!(is_numeric || kr_span_is(type, "S") || kr_span_is(type, "L")) ||
      !kr_span_number(next_field(rest), &width) || !kr_is_whole(width, 1, MAX_PROPERTY_WIDTH) ||
      self->property_count == MAX_PROPERTIES)
    return kr_lines_fail(self->lines,
                         "Properties is malformed at '%.*s': it lists up to %d of name:type:count, "
                         "as in species:S:1:pos:R:3",
                         KR_SHOWN(name), MAX_PROPERTIES);
  property added = {ARRAY, (char)toupper(*type.start), (int64_t)width, 0};
  if (width == 1 && !has_role(self, ELEMENT) &&
      (kr_span_is(name, "species") || kr_span_is(name, "Z") || kr_span_is(name, "numbers") ||
       kr_span_is(name, "element") || kr_span_is(name, "symbols")))
    added.role = ELEMENT;
  else if (width == 3 && is_numeric && !has_role(self, POSITION) &&
           (kr_span_is(name, "pos") || kr_span_is(name, "positions")))
    added.role = POSITION;
  else
    added.array = declare_array(self, name, added.type, added.width);
  self->properties[self->property_count++] = added;
  self->width += added.width;
  self->array_width += added.role == ARRAY ? added.width : 0;
  return added.array >= 0;
}

static bool declare_properties(xyz *self, kr_span text) {
  size_t length = kr_span_length(text);
  if (self->declaration && strlen(self->declaration) == length &&
      memcmp(self->declaration, text.start, length) == 0)
    return true;
  kr_free(self->declaration);
  if (!(self->declaration = kr_allocate(self->lines->context, (int64_t)length + 1, 1)))
    return false;
  memcpy(self->declaration, text.start, length);
  self->room = self->width = self->array_width = self->property_count = 0;
  for (kr_span rest = length ? text : kr_span_of("species:S:1:pos:R:3"); kr_span_length(rest);)
    if (!add_property(self, &rest))
      return false;
  return (has_role(self, ELEMENT) && has_role(self, POSITION)) ||
         kr_lines_fail(self->lines, "Properties must include species:S:1 and pos:R:3");
}

/* A symbol, which may be numbered as in C12, or an atomic number. */
static bool read_element(xyz *self, kr_span word, int64_t atom) {
  kr_span symbol = word;
  while (symbol.end > symbol.start && isdigit((unsigned char)symbol.end[-1]))
    symbol.end--;
  double *number = self->numbers + atom;
  *number = kr_element_number(symbol.start, kr_span_length(symbol));
  self->masses[atom] = *number != 0              ? 0
                       : kr_span_is(symbol, "D") ? DEUTERIUM_MASS
                       : kr_span_is(symbol, "T") ? TRITIUM_MASS
                                                 : 0;
  if (self->masses[atom] != 0) {
    *number = 1;
    self->isotopes++;
  }
  return *number || (kr_span_number(word, number) && kr_is_whole(*number, 1, KR_LAST_ELEMENT)) ||
         kr_lines_fail(
             self->lines,
             "unknown element '%.*s': an atom needs a symbol or an atomic number from 1 to %d",
             KR_SHOWN(word), KR_LAST_ELEMENT);
}

static bool read_value(const xyz *self, kr_span word, bool is_position, double *value) {
  if (!kr_span_number(word, value))
    return kr_lines_fail(self->lines, "'%.*s' is not a number; write one such as -1.25",
                         KR_SHOWN(word));
  return !is_position || isfinite(*value) ||
         kr_lines_fail(
             self->lines,
             "a position is %s ('%.*s'), not a finite number; correct or remove the frame",
             isnan(*value) ? "NaN" : "infinite", KR_SHOWN(word));
}

static int64_t count_words(kr_span line) {
  int64_t count = 0;
  for (kr_span word; kr_next_word(&line, &word);)
    count++;
  return count;
}

/* Replaces an earlier failure on this line: a wrong number of columns is the likelier cause. */
static bool fail_on_width(const xyz *self, kr_span line) {
  kr_recover(self->lines->context);
  return kr_lines_fail(
      self->lines,
      "an atom line needs %lld columns, but this has %lld; the frame is truncated, "
      "or its atom count or Properties is wrong",
      (long long)self->width, (long long)count_words(line));
}

static bool read_atom(xyz *self, kr_span line, int64_t atom) {
  kr_span rest = line, word;
  double *position = self->positions + 3 * atom, *row = self->array_rows + self->array_width * atom;
  for (const property *p = self->properties; p < self->properties + self->property_count; p++)
    for (int64_t i = 0; i < p->width; i++) {
      bool ok = kr_next_word(&rest, &word);
      if (ok && p->role == ELEMENT)
        ok = read_element(self, word, atom);
      else if (ok && p->type == 'S')
        ok = kr_xyz_text_cell(&self->comment, self->lines, word, row++);
      else if (ok && p->type == 'L')
        *row++ = strchr("Tt1", *word.start) != nullptr;
      else if (ok)
        ok = read_value(self, word, p->role == POSITION, p->role == POSITION ? position++ : row++);
      if (!ok)
        return count_words(line) < self->width && fail_on_width(self, line);
    }
  if (!kr_skip_blanks(&rest))
    return true;
  if (*self->declaration)
    return fail_on_width(self, line);
  bool has_three = count_words(rest) == 3;
  for (int i = 0; has_three && kr_next_word(&rest, &word); i++)
    has_three = kr_span_number(word, self->extras + 3 * atom + i);
  self->atoms_with_extras += has_three;
  return true;
}

/* Memory follows the lines that arrive, not the count that a frame claims. */
static bool make_room(xyz *self, int64_t atom) {
  if (atom < self->room)
    return true;
  kr_context *context = self->lines->context;
  self->room = 2 * atom + 1;
  self->numbers = kr_grow(context, self->numbers, self->room, sizeof(double));
  self->positions = kr_grow(context, self->positions, 3 * self->room, sizeof(double));
  self->masses = kr_grow(context, self->masses, self->room, sizeof(double));
  self->extras = kr_grow(context, self->extras, 3 * self->room, sizeof(double));
  self->array_rows =
      kr_grow(context, self->array_rows, self->array_width * self->room, sizeof(double));
  return context->status == KR_OK;
}

static bool add_atom_arrays(xyz *self, int64_t atoms) {
  if (self->atoms_with_extras == atoms) {
    double *array =
        kr_xyz_add_array(&self->comment, self->lines,
                         declare_array(self, kr_span_of(KR_UNLABELLED_ARRAY), 'R', 3), 3 * atoms);
    return array && memcpy(array, self->extras, 3 * (size_t)atoms * sizeof *array);
  }
  const double *column = self->array_rows;
  for (const property *p = self->properties; p < self->properties + self->property_count; p++) {
    if (p->role != ARRAY)
      continue;
    double *array = kr_xyz_add_array(&self->comment, self->lines, p->array, atoms * p->width);
    if (!array)
      return false;
    for (int64_t atom = 0; atom < atoms; atom++)
      memcpy(array + atom * p->width, column + atom * self->array_width,
             (size_t)p->width * sizeof *array);
    column += p->width;
  }
  return true;
}

/* Masses that the frame states come first, and so are the ones found. */
static bool add_masses(xyz *self, int64_t atoms) {
  double *masses = kr_xyz_add_array(&self->comment, self->lines,
                                    declare_array(self, kr_span_of(KR_MASSES), 'R', 1), atoms);
  for (int64_t i = 0; masses && i < atoms; i++)
    masses[i] = self->masses[i] != 0 ? self->masses[i] : kr_element_mass((int)self->numbers[i]);
  return masses != nullptr;
}

static bool next_filled_line(kr_lines *lines, kr_span *line) {
  while (kr_lines_next(lines, line))
    if (kr_skip_blanks(line))
      return true;
  return false;
}

static bool parse_atom_count(kr_span line, double *count) {
  return kr_span_number(kr_trim(line), count) && kr_is_whole(*count, 0, INFINITY);
}

static bool read_atom_count(kr_lines *lines, int skippable, int64_t *atoms) {
  kr_span line;
  double count;
  do
    if (!next_filled_line(lines, &line))
      return false;
  while (skippable-- && !parse_atom_count(line, &count));
  if (!parse_atom_count(line, &count))
    return kr_lines_fail(lines,
                         "a frame must start with its number of atoms, not '%.*s'; check the count "
                         "of the frame before, and remove any lines between frames",
                         KR_SHOWN(kr_trim(line)));
  if (count < 1 || count > KR_MAX_ATOMS)
    return kr_lines_fail(lines, "the frame claims %.0f atoms; the limits are 1 and %d", count,
                         KR_MAX_ATOMS);
  *atoms = (int64_t)count;
  return true;
}

static bool next_frame(void *state, kr_ragged *records) {
  xyz *self = state;
  kr_lines *lines = self->lines;
  kr_xyz_comment *comment = &self->comment;
  int64_t atoms = 0, atom = 0;
  kr_span line;
  self->atoms_with_extras = self->isotopes = 0;
  if (!read_atom_count(lines, comment->is_qm9 ? QM9_LAST_LINES : 0, &atoms))
    return false;
  int64_t first_line = lines->number;
  if (kr_lines_next(lines, &line) && kr_xyz_comment_parse(comment, lines, line) &&
      declare_properties(self, comment->properties))
    while (atom < atoms && kr_lines_next(lines, &line) && make_room(self, atom) &&
           read_atom(self, line, atom))
      atom++;
  if (atom < atoms)
    return kr_lines_fail(lines,
                         "the file is truncated: it ends after %lld of the %lld atoms of the frame "
                         "at line %lld; complete or remove that frame",
                         (long long)atom, (long long)atoms, (long long)first_line);
  if (!add_atom_arrays(self, atoms) || (self->isotopes && !add_masses(self, atoms)))
    return false;
  kr_sample sample = {.place = first_line + 1,
                      .atom_count = atoms,
                      .numbers = self->numbers,
                      .positions = self->positions,
                      .cell = comment->has_cell ? comment->cell : nullptr,
                      .periodic = comment->periodic,
                      .column_count = comment->column_count,
                      .columns = comment->columns,
                      .array_length = comment->array_length,
                      .arrays = comment->arrays};
  return kr_sample_append(lines->context, records, &sample, 0);
}

bool kr_looks_like_xyz(kr_lines *lines) {
  enum { MOST_LEADING_LINES = 100 };
  kr_span line = kr_span_of("");
  double count;
  while (!kr_skip_blanks(&line) && lines->number < MOST_LEADING_LINES &&
         kr_lines_next(lines, &line))
    continue;
  bool looks = lines->context->status == KR_OK && parse_atom_count(line, &count) &&
               kr_lines_next(lines, &line) && kr_lines_next(lines, &line) && count_words(line) >= 4;
  kr_lines_rewind(lines);
  return looks;
}

static bool start(void *state, kr_lines *lines) {
  ((xyz *)state)->lines = lines;
  lines->can_rewind = false;
  lines->schema->has_structures = true;
  return true;
}

static void release(void *state) {
  xyz *self = state;
  kr_xyz_comment_release(&self->comment);
  kr_free(self->declaration);
  kr_free(self->numbers);
  kr_free(self->positions);
  kr_free(self->extras);
  kr_free(self->masses);
  kr_free(self->array_rows);
}

const kr_parser kr_xyz_parser = {sizeof(xyz), start, next_frame, release};
