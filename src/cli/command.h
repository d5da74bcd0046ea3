/* What the commands share. */
#pragma once

#include "kernridge.h"

#include <jansson.h>

/* The topics of every command that fits a model. */
#define MODELLING "reading columns representation kernel fitting "

enum { ANY_NUMBER = 1 << 30, EXIT_WRONG_CALL = 2, EXIT_STOPPED = 75 };

typedef struct {
  const char *name;
  kr_context *context;
  kr_options options;
  const char **operands; /* followed by NULL */
  int operand_count;
  bool json, verbose;
  bool speaks; /* only rank 0 speaks */
  json_t *results, *warnings;
  double started; /* on the clock of `now` */
  int64_t peak_memory;
  /* What the command has read or made. They are destroyed after it. */
  kr_data *data, *test, *pool;
  kr_model *model;
  kr_predictions *predictions;
  json_t *given; /* the library's options but for plan's own, each as a name and a value or null */
  json_t *own;   /* the options that are the program's and not the library's */
  char problem[1024]; /* a failure of the program's own */
  json_t *texts;      /* owns the strings above */
} invocation;

typedef struct {
  const char *name, *usage, *summary;
  int fewest_operands, most_operands;
  const char *topics; /* of the options that it takes: see kr_option_info */
  bool needs_output;
  bool is_quick;      /* its summary leaves out the time and the memory */
  const char *writes; /* the kind of its output, as for kr_check_replacing; by default results */
  kr_status (*run)(invocation *call);
  /* Its summary has the model, the errors and the cost, where the results do; and these keys. */
  const char *shows;
} command;

/* NULL if not given. */
static inline const char *own_option(const invocation *call, const char *name) {
  return json_string_value(json_object_get(call->own, name));
}

/* Runs a call that has its `context`, `speaks` and `started`. Returns the status to exit with. */
int run_command(int argc, const char **argv, invocation *call);

/* Fills in the invocation; `operands` has room for `argc` + 1, as zeros. Returns -1 to go on, else
 * the status to exit with. */
int parse_arguments(const command *self, int argc, const char **argv, const char **operands,
                    invocation *call);

/* Adds the library's last report to the results, keeping what is there. Returns `status`. */
kr_status collect(invocation *call, kr_status status);

/* A failure of the program's own. Returns `status`. */
__attribute__((format(printf, 3, 4))) kr_status fail(invocation *call, kr_status status,
                                                     const char *format, ...);

/* Fails if an output is unwritable, is an input or another output, or would replace other work. */
kr_status check_outputs(invocation *call, const char *kind);

/* The operands from `first`, as one data set. */
kr_status read_data(invocation *call, int first, const kr_options *options, kr_data **data);

/* The operands, and the option `test` if given, which a model of those must suit. */
kr_status read_training_data(invocation *call, kr_data **data, kr_data **test);

/* Data beside the first operand, if `option` names any. */
kr_status read_other_data(invocation *call, const char *option, kr_data **data);

/* Predicts, with the variance if that is asked for. */
kr_status predict(invocation *call, const kr_model *model, const kr_data *data,
                  kr_predictions **predictions);

/* Predicts for the data, collects the errors, and writes the report if one is asked for. */
kr_status score(invocation *call, const kr_model *model, const kr_data *data);

/* Writes the output and the report, where they are asked for. */
kr_status write_predictions(invocation *call, const kr_predictions *predictions);
kr_status write_report(invocation *call, const kr_predictions *predictions);

/* Fails, before the work, if the output cannot hold predictions for these data. */
kr_status check_predictions_path(invocation *call, const kr_data *data);

/* Takes the time since the program started off the time limit. */
void count_time_so_far(invocation *call);

/* The job script for the results of a plan. NULL if memory is short; release it with free. */
char *job_script(const invocation *call);

double now(void);

void print_results(const command *self, const invocation *call);

/* One key of the results under this title; of a list of objects, at most `most_rows`. */
void print_entry(const char *title, const char *key, json_t *value, size_t most_rows);

/* About ten lines for a person to read. */
void print_summary(const command *self, const invocation *call);

/* A kr_listener for an invocation. It writes to standard error, and keeps the warnings. */
void show_progress(void *user, const char *text, double fraction);
