/* From the words of a call to its command, its output and its status. */
#include "command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each has a file of its name, which defines NAME_command. */
// clang-format off
#define COMMANDS(X) \
  X(train) X(predict) X(test) X(plan) X(cv) X(scan) X(curve) X(ablate) X(explain) X(select) \
  X(neighbors) X(represent) X(matrix) X(info) X(serve) X(doctor)
// clang-format on
#define DECLARE(name) extern const command name##_command;
#define LIST(name) &name##_command,

COMMANDS(DECLARE)
static const command *const commands[] = {COMMANDS(LIST) nullptr};

static void list_commands(FILE *stream) {
  fputs(
      "Exact kernel ridge regression, with or without mpirun.\n\n"
      "Usage: kernridge COMMAND ... (COMMAND --help lists its options), or kernridge --version\n\n",
      stream);
  for (const command *const *entry = commands; *entry; entry++)
    fprintf(stream, "  %-10s %s\n", (*entry)->name, (*entry)->summary);
}

static int without_command(const char *word, bool speaks) {
  bool help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
  bool version = strcmp(word, "--version") == 0;
  if (speaks && version)
    puts("kernridge " KR_VERSION);
  else if (speaks && (help || !*word))
    list_commands(help ? stdout : stderr);
  else if (speaks)
    fprintf(stderr, "kernridge: unknown command '%s'; kernridge --help lists them\n", word);
  return help || version ? EXIT_SUCCESS : EXIT_WRONG_CALL;
}

static int run(int argc, const char **argv, invocation *call) {
  const char *word = argc > 1 ? argv[1] : "";
  const command *const *entry = commands;
  while (*entry && strcmp((*entry)->name, word) != 0)
    entry++;
  if (!*entry)
    return without_command(word, call->speaks);
  const char *operands[argc];
  memset((void *)operands, 0, sizeof operands);
  int exit_status = parse_arguments(*entry, argc - 1, argv + 1, operands, call);
  if (exit_status >= 0)
    return exit_status;
  kr_context_listen(call->context, show_progress, call);
  call->name = word;
  kr_status status = check_outputs(call, (*entry)->writes);
  if (!status)
    status = (*entry)->run(call);
  kr_predictions_destroy(&call->predictions);
  kr_model_destroy(&call->model);
  kr_data_destroy(&call->data);
  kr_data_destroy(&call->test);
  kr_data_destroy(&call->pool);
  call->peak_memory = status ? 0 : kr_context_peak_memory(call->context);
  /* A plan that does not fit is still worth reading, and so is a diagnosis. */
  bool has_results = !status || (*entry == &plan_command && status == KR_ERROR_MEMORY) ||
                     *entry == &doctor_command;
  if (call->speaks && has_results && !(own_option(call, "sbatch") && !own_option(call, "output")))
    print_results(*entry, call);
  if (call->speaks && status)
    fprintf(stderr, "kernridge: %s\n",
            *call->problem ? call->problem : kr_context_message(call->context));
  return !status                       ? EXIT_SUCCESS
         : status == KR_STOPPED        ? EXIT_STOPPED
         : status == KR_ERROR_ARGUMENT ? EXIT_WRONG_CALL
                                       : EXIT_FAILURE;
}

int run_command(int argc, const char **argv, invocation *call) {
  call->results = json_object();
  call->warnings = json_array();
  call->texts = json_array();
  call->own = json_object();
  call->given = json_array();
  int status = run(argc, argv, call);
  if (fflush(stdout) != 0 || ferror(stdout)) {
    perror("kernridge: standard output");
    status = EXIT_FAILURE;
  }
  json_decref(call->results);
  json_decref(call->warnings);
  json_decref(call->texts);
  kr_context_listen(call->context, nullptr, nullptr);
  json_decref(call->own);
  json_decref(call->given);
  return status;
}
