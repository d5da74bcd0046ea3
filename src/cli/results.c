/* Collecting a command's results, and printing them. */
#include "command.h"

#include <stdio.h>
#include <string.h>

kr_status collect(invocation *call, kr_status status) {
  json_object_update_missing_new(call->results,
                                 json_loads(kr_context_report(call->context), 0, nullptr));
  return status;
}

static void print_value(const char *key, json_t *value, int width) {
  char text[32];
  if (json_is_string(value)) {
    printf("%-*s", width, json_string_value(value));
  } else if (json_is_integer(value) && strstr(key, "memory")) {
    double bytes = json_number_value(value);
    snprintf(text, sizeof text, bytes < 1e9 ? "%.0f MB" : "%.2f GB",
             bytes / (bytes < 1e9 ? 1e6 : 1e9));
    printf("%-*s", width, text);
  } else if (json_is_integer(value)) {
    printf("%-*lld", width, (long long)json_integer_value(value));
  } else if (json_is_real(value)) {
    printf("%-*.*g", width, strstr(key, "seconds") ? 4 : 6, json_real_value(value));
  } else if (json_is_array(value)) {
    for (size_t i = 0; i < json_array_size(value); i++) {
      fputs(i ? " " : "", stdout);
      print_value(key, json_array_get(value, i), 0);
    }
  } else if (json_is_object(value)) {
    const char *name, *before = "";
    json_t *part;
    json_object_foreach(value, name, part) {
      printf(json_is_object(part) ? "%s%s (" : "%s%s ", before, name);
      print_value(name, part, 0);
      fputs(json_is_object(part) ? ")" : "", stdout);
      before = ", ";
    }
  } else {
    printf("%-*s", width, json_is_true(value) ? "yes" : json_is_false(value) ? "no" : "-");
  }
}

/* A list of objects, under the keys of the first. */
static void print_table(const char *title, json_t *rows, size_t most_rows) {
  enum { COLUMN = 12 };
  size_t count = json_array_size(rows);
  printf(count > most_rows ? "%s (the first %zu of %zu):\n" : "%s:\n", title, most_rows, count);
  for (size_t line = 0; line <= count && line <= most_rows; line++) {
    const char *key;
    json_t *first;
    json_object_foreach(json_array_get(rows, 0), key, first) {
      int width = strlen(key) > COLUMN ? (int)strlen(key) : COLUMN;
      if (line == 0)
        printf("  %-*s", width, key);
      else if (fputs("  ", stdout) >= 0)
        print_value(key, json_object_get(json_array_get(rows, line - 1), key), width);
    }
    putchar('\n');
  }
}

void print_entry(const char *title, const char *key, json_t *value, size_t most_rows) {
  if (json_is_object(json_array_get(value, 0))) {
    print_table(title, value, most_rows);
  } else if (!json_is_array(value) || json_array_size(value)) {
    printf("%s ", title);
    print_value(key, value, 0);
    putchar('\n');
  }
}

static void print_all(const invocation *call) {
  const char *key;
  json_t *value;
  json_object_foreach(call->results, key, value) {
    char title[64];
    snprintf(title, sizeof title, json_is_object(json_array_get(value, 0)) ? "%s" : "%-24s", key);
    /* The first is for plots, and one label's errors stand above. */
    if (strcmp(key, "convergence") != 0 &&
        (strcmp(key, "errors") != 0 || json_array_size(value) > 1))
      print_entry(title, key, value, SIZE_MAX);
  }
}

void print_results(const command *self, const invocation *call) {
  if (call->json) {
    json_dumpf(call->results, stdout, 0);
    putchar('\n');
  } else if (call->verbose) {
    print_all(call);
  } else {
    print_summary(self, call);
  }
}
