/* What the commands share. */
#ifndef KR_CLI_COMMAND_H
#define KR_CLI_COMMAND_H

#include "kernridge.h"

#include <jansson.h>

/* The groups of options that a command takes. */
enum {
  READING = 1 << 0,
  COLUMNS = 1 << 1,
  REPRESENTATION = 1 << 2,
  KERNEL = 1 << 3,
  FITTING = 1 << 4,
  OUTPUT = 1 << 5,
  TESTING = 1 << 6,
  PLANNING = 1 << 7,
  MATRIX = 1 << 8,
  SCORING = 1 << 9,
  PREDICTING = 1 << 10,
  SERVING = 1 << 11,
};

enum { MOST_OPERANDS = 2, EXIT_WRONG_CALL = 2 };

typedef struct {
  kr_context *context;
  kr_options options;
  const char *operands[MOST_OPERANDS];
  bool json;
  bool speaks; /* only rank 0 speaks */
  json_t *results;
  json_t *own;        /* the options that are the program's and not the library's */
  char problem[1024]; /* a failure of the program's own */
  json_t *texts;      /* owns the strings above */
} invocation;

typedef struct {
  const char *name, *usage, *summary;
  int fewest_operands, most_operands;
  unsigned groups;
  kr_status (*run)(invocation *call);
} command;

extern const command train_command, predict_command, test_command, plan_command, represent_command,
    matrix_command, info_command, serve_command;

/* NULL if not given. */
static inline const char *own_option(const invocation *call, const char *name) {
  return json_string_value(json_object_get(call->own, name));
}

/* Fills in the invocation. Returns -1 to go on, else the status to exit with. */
int parse_arguments(const command *self, int argc, const char **argv, invocation *call);

/* Adds the library's last report to the results, keeping what is there. Returns `status`. */
kr_status collect(invocation *call, kr_status status);

/* Fails if the output is unwritable or one of the inputs. */
kr_status check_output(const invocation *call);

/* Predicts for the data and collects the errors. */
kr_status score(invocation *call, const kr_model *model, const kr_data *data);

/* Reads the data and writes something of them to the output. */
typedef kr_status (*exporter)(kr_context *, const kr_data *, const kr_options *, const char *);
kr_status export_data(invocation *call, exporter write);

void print_results(const invocation *call);

/* A kr_listener that writes to standard error. */
void show_progress(void *user, const char *text, double fraction);

#endif
