/* What a command prints by default: the model, its errors in the field's units, and the cost. */
#include "command.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { TITLE_WIDTH = 11, SHOWN_ROWS = 3, SHOWN_LABELS = 4 };

/* NaN, or NULL, if there is none. */
static double number_at(const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  return json_is_number(value) ? json_number_value(value) : NAN;
}

static const char *text_at(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static void start_line(const char *title) {
  printf("%-*s ", TITLE_WIDTH, title);
}

static const char *plural(double count) {
  return count == 1 ? "" : "s";
}

static void print_names(const json_t *names) {
  size_t count = json_array_size(names);
  for (size_t i = 0; i < count && i < SHOWN_LABELS; i++)
    printf("%s%s", i ? ", " : "", json_string_value(json_array_get(names, i)));
  if (count > SHOWN_LABELS)
    printf(" and %zu more", count - SHOWN_LABELS);
}

static void print_model(const json_t *results) {
  const char *fit = text_at(results, "fit");
  double permutations = number_at(results, "permutations");
  if (fit) {
    start_line("fitted");
    bool has_label = strncmp(fit, "energy", strlen("energy")) == 0 || strcmp(fit, "labels") == 0;
    if (has_label)
      print_names(json_object_get(results, "labels"));
    if (strstr(fit, "forces"))
      fputs(has_label ? ", forces" : "forces", stdout);
    if (strstr(fit, "virial"))
      fputs(strchr(fit, ',') ? ", virial" : "virial", stdout);
    printf(" of %.0f samples\n", number_at(results, "samples"));
  } else if (json_object_get(results, "samples")) {
    start_line("samples");
    printf("%.0f\n", number_at(results, "samples"));
  }
  if (!text_at(results, "representation"))
    return;
  start_line("model");
  printf("%s%s", text_at(results, "representation"),
         json_is_true(json_object_get(results, "standardize")) ? ", standardized" : "");
  if (permutations > 1)
    printf(" with %.0f permutations", permutations);
  if (text_at(results, "kernel"))
    printf(", %s, sigma %.6g", text_at(results, "kernel"), number_at(results, "sigma"));
  if (json_object_get(results, "lambda"))
    printf(", lambda %.3g", number_at(results, "lambda"));
  putchar('\n');
}

/* The keys of one kind of error, and how its unit follows from those of energy and length. */
typedef struct {
  const char *title, *keys[2];
  const char *field_unit, *per;
  int length_power;
  double factor; /* to the field's unit, from meV and angstrom */
} error_kind;

static const error_kind error_kinds[] = {
    {"", {"mae", "rmse"}, "meV", "", 0, 1},
    {"", {"mae_per_atom", "rmse_per_atom"}, "meV/atom", "/atom", 0, 1},
    {"forces", {"force_mae", "force_rmse"}, "meV/A", "/", 1, 1},
    {"stress", {"stress_mae", "stress_rmse"}, "MPa", "/", 3, 160.2176634}};

static void print_number(double value) {
  printf(fabs(value) >= 100 && fabs(value) < 1e7 ? "%.0f" : "%.3g", value);
}

/* `units` may be NULL. With `in_file_units`, the figures follow once more in those. */
static void print_figures(const error_kind *kind, const json_t *errors, const json_t *units,
                          bool in_file_units) {
  static const char *const names[] = {"MAE", "RMSE"};
  double factor = units ? kind->factor * number_at(units, "mev") /
                              pow(number_at(units, "angstrom"), kind->length_power)
                        : 1;
  for (int again = 0; again <= (in_file_units && factor != 1); again++) {
    const char *before = again ? " (" : "";
    for (int i = 0; i < 2; i++)
      if (json_object_get(errors, kind->keys[i])) {
        printf("%s%s%s", before, again ? "" : names[i], again ? "" : " ");
        print_number(number_at(errors, kind->keys[i]) * (again ? 1 : factor));
        before = ", ";
      }
    if (again) {
      const char *length = !kind->length_power                 ? ""
                           : number_at(units, "angstrom") == 1 ? "A"
                                                               : text_at(units, "length");
      printf(" %s%s%s%s)", text_at(units, "energy"), kind->per, length,
             kind->length_power == 3 ? "^3" : "");
    } else {
      printf("%s%s", units ? " " : "",
             units                               ? kind->field_unit
             : *kind->per && !kind->length_power ? " per atom"
                                                 : "");
    }
  }
}

static void print_errors(const char *label, const json_t *errors, const json_t *units) {
  const json_t *baseline = json_object_get(errors, "baseline");
  bool is_of_cells =
      json_object_get(errors, "stress_mae") && json_object_get(errors, "mae_per_atom");
  for (const error_kind *kind = error_kinds; kind < error_kinds + sizeof error_kinds / sizeof *kind;
       kind++) {
    if (!json_object_get(errors, kind->keys[1]) || (kind == error_kinds && is_of_cells))
      continue;
    printf("  %-*s ", TITLE_WIDTH - 2, *kind->title ? kind->title : label);
    print_figures(kind, errors, units, true);
    if (json_object_get(baseline, kind->keys[1])) {
      fputs("; baseline alone ", stdout);
      print_figures(kind, baseline, units, false);
    }
    putchar('\n');
  }
}

static void print_held_out(const json_t *results) {
  const json_t *held_out = json_object_get(results, "held_out");
  if (!held_out)
    return;
  start_line("held out");
  if (json_object_get(held_out, "measured"))
    printf("errors, extrapolated from fits to at most %.0f samples\n",
           number_at(held_out, "fitted"));
  else
    puts(json_object_get(results, "centers") ? "errors, estimated from those in training"
                                             : "errors, of each sample when left out");
  print_errors(json_string_value(json_array_get(json_object_get(results, "labels"), 0)), held_out,
               json_object_get(held_out, "units"));
}

static void print_scores(const json_t *results) {
  const json_t *labels = json_object_get(results, "errors");
  if (!labels && !json_object_get(results, "trials"))
    return;
  if (json_object_get(results, "folds")) {
    start_line("held out");
    printf("errors, over %.0f folds\n", number_at(results, "folds"));
  } else {
    start_line("test");
    printf(
        "errors, on %.0f samples\n",
        number_at(results, json_object_get(results, "test_samples") ? "test_samples" : "samples"));
  }
  print_errors(labels ? text_at(json_array_get(labels, 0), "label") : "label", results,
               json_object_get(results, "units"));
  for (size_t i = 1; i < json_array_size(labels) && i < SHOWN_LABELS; i++)
    print_errors(text_at(json_array_get(labels, i), "label"), json_array_get(labels, i), nullptr);
}

/* `keys` are parted by blanks. A table whose key ends in * is shown whole. */
static void print_keys(const json_t *results, const char *keys) {
  char list[256], *rest;
  snprintf(list, sizeof list, "%s", keys ? keys : "");
  for (char *key = strtok_r(list, " ", &rest); key; key = strtok_r(nullptr, " ", &rest)) {
    char *star = strchr(key, '*'), title[64];
    if (star)
      *star = '\0';
    json_t *value = json_object_get(results, key);
    snprintf(title, sizeof title, "%-*s",
             json_is_object(json_array_get(value, 0)) ? 0 : TITLE_WIDTH, key);
    for (char *c = title; (c = strchr(c, '_'));)
      *c = ' ';
    if (value)
      print_entry(title, key, value, star ? SIZE_MAX : SHOWN_ROWS);
  }
}

static void print_cost(const invocation *call) {
  const json_t *results = call->results;
  if (json_object_get(results, "solve_seconds")) {
    start_line("solver");
    printf("%s on %.0f rank%s of %.0f thread%s, %.0f rows in %.3g s\n", text_at(results, "solver"),
           number_at(results, "ranks"), plural(number_at(results, "ranks")),
           number_at(results, "threads"), plural(number_at(results, "threads")),
           number_at(results, "rows"), number_at(results, "solve_seconds"));
  }
  double bytes = (double)call->peak_memory;
  start_line("took");
  print_number(now() - call->started);
  printf(bytes < 1e9 ? " s and %.0f MB\n" : " s and %.1f GB\n", bytes / (bytes < 1e9 ? 1e6 : 1e9));
}

static void print_outputs(const invocation *call) {
  static const char *const options[] = {"output", "save", "report"};
  for (size_t i = 0; i < sizeof options / sizeof *options; i++)
    if (own_option(call, options[i])) {
      start_line("wrote");
      puts(own_option(call, options[i]));
    }
}

static void print_attention(const invocation *call) {
  double beyond = number_at(call->results, "extrapolated");
  size_t index;
  json_t *warning;
  json_array_foreach(call->warnings, index, warning) {
    start_line("attention");
    puts(json_string_value(warning));
  }
  if (beyond > 0) {
    start_line("attention");
    printf("%.0f sample%s outside the training data, first number %.0f (from 0)\n", beyond,
           beyond == 1 ? " lies" : "s lie", number_at(call->results, "first_extrapolated"));
  }
}

void print_summary(const command *self, const invocation *call) {
  print_model(call->results);
  print_held_out(call->results);
  print_scores(call->results);
  print_keys(call->results, self->shows);
  if (!self->is_quick)
    print_cost(call);
  print_outputs(call);
  print_attention(call);
}
