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
    json_dumpf(value, stdout, JSON_REAL_PRECISION(6));
  } else {
    printf("%-*s", width, json_is_true(value) ? "yes" : json_is_false(value) ? "no" : "-");
  }
}

/* A list of objects, under the keys of the first. */
static void print_table(const char *title, json_t *rows) {
  enum { COLUMN = 12 };
  printf("%s:\n", title);
  for (size_t line = 0; line <= json_array_size(rows); line++) {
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

void print_results(const invocation *call) {
  const char *key;
  json_t *value;
  if (call->json) {
    json_dumpf(call->results, stdout, 0);
    putchar('\n');
    return;
  }
  json_object_foreach(call->results, key, value) {
    size_t count = json_array_size(value);
    if (strcmp(key, "convergence") == 0)
      continue; /* for plots */
    if (json_is_array(value) && count < (strcmp(key, "errors") == 0 ? 2 : 1))
      continue; /* nothing to say, or one label's errors, which stand above */
    if (json_is_object(json_array_get(value, 0))) {
      print_table(key, value);
    } else {
      printf("%-24s ", key);
      print_value(key, value, 0);
      putchar('\n');
    }
  }
}
