/* The results that are not plotted, as tables. */
#include "base/memory.h"
#include "data/names.h"
#include "report/sections.h"

#include <string.h>

enum { MOST_ROWS = 1000, MOST_COLUMNS = 32, MOST_ITEMS = 64 };

static bool is_plotted(const char *key, const json_t *value) {
  static const char *const plotted[] = {"convergence", "trials", "curve", nullptr};
  return json_is_array(value) && kr_is_one_of(key, plotted);
}

static bool is_table(const json_t *value) {
  return json_is_object(json_array_get(value, 0));
}

static int digits_for(const char *key) {
  static const char *const rough[] = {"mae", "rmse", "error", "seconds", "residual"};
  for (int i = 0; i < KR_COUNT(rough); i++)
    if (strstr(key, rough[i]))
      return 4;
  return 7;
}

static void write_value(FILE *out, const char *key, json_t *value) {
  if (json_is_string(value)) {
    kr_write_escaped(out, json_string_value(value));
  } else if (json_is_integer(value) && strstr(key, "memory")) {
    fputs(kr_format_bytes(json_number_value(value)).text, out);
  } else if (json_is_integer(value)) {
    fprintf(out, "%lld", (long long)json_integer_value(value));
  } else if (json_is_real(value)) {
    fputs(kr_rounded(json_real_value(value), digits_for(key)).text, out);
  } else if (json_is_array(value)) {
    for (size_t i = 0; i < json_array_size(value) && i < MOST_ITEMS; i++) {
      fputs(i ? ", " : "", out);
      write_value(out, key, json_array_get(value, i));
    }
    fputs(json_array_size(value) > MOST_ITEMS ? ", …" : "", out);
  } else if (json_is_object(value)) {
    const char *name, *separator = "";
    json_t *member;
    json_object_foreach(value, name, member) {
      fputs(separator, out);
      kr_write_escaped(out, name);
      fputs(" = ", out);
      write_value(out, name, member);
      separator = ", ";
    }
  } else {
    fputs(json_is_true(value) ? "yes" : json_is_false(value) ? "no" : "–", out);
  }
}

static void write_heading_cell(FILE *out, const char *key, bool is_number) {
  fputs(is_number ? "<th class='number'>" : "<th>", out);
  kr_write_escaped(out, key);
  fputs("</th>", out);
}

static void write_cell(FILE *out, const char *key, json_t *value, bool is_number) {
  fputs(is_number ? "<td class='number'>" : "<td>", out);
  write_value(out, key, value);
  fputs("</td>", out);
}

/* A list of objects, under all the keys that they have. */
static void write_table(FILE *out, const char *title, const json_t *rows) {
  size_t count = json_array_size(rows), shown = count < MOST_ROWS ? count : MOST_ROWS;
  json_t *columns = json_object(), *example;
  const char *key;
  for (size_t i = 0; i < shown; i++)
    json_object_foreach(json_array_get(rows, i), key, example) {
      if (json_object_size(columns) < MOST_COLUMNS && !json_object_get(columns, key))
        json_object_set(columns, key, example);
    }
  fputs("<h2>", out);
  kr_write_escaped(out, title);
  fputs("</h2>\n<div class='list'><table>\n<tr>", out);
  json_object_foreach(columns, key, example) {
    write_heading_cell(out, key, json_is_number(example));
  }
  for (size_t i = 0; i < shown; i++) {
    fputs("</tr>\n<tr>", out);
    json_object_foreach(columns, key, example) {
      write_cell(out, key, json_object_get(json_array_get(rows, i), key), json_is_number(example));
    }
  }
  fputs("</tr>\n</table></div>\n", out);
  if (shown < count)
    fprintf(out, "<p>The first %zu of %zu rows.</p>\n", shown, count);
  json_decref(columns);
}

void kr_write_tables(const kr_page *page) {
  const char *key;
  json_t *value;
  fputs("<h2>Results and settings</h2>\n<table class='scalars'>\n", page->out);
  json_object_foreach(page->results, key, value) {
    if (is_plotted(key, value) || is_table(value) ||
        (json_is_array(value) && !json_array_size(value)))
      continue;
    fputs("<tr>", page->out);
    write_heading_cell(page->out, key, false);
    write_cell(page->out, key, value, false);
    fputs("</tr>\n", page->out);
  }
  fputs("</table>\n", page->out);
  json_object_foreach(page->results, key, value) {
    if (is_table(value) && !is_plotted(key, value))
      write_table(page->out, key, value);
  }
}
