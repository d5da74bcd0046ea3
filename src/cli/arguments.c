/* Parsing a command's options and operands. */
#include "command.h"

#include <popt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int wrong_call(const command *self, const invocation *call, const char *subject,
                      const char *problem) {
  if (call->speaks)
    fprintf(stderr, "kernridge: %s%s%s\nusage: kernridge %s %s (--help lists the options)\n",
            subject, *subject ? ": " : "", problem, self->name, self->usage);
  return EXIT_WRONG_CALL;
}

static const char *keep(invocation *call, const char *text) {
  json_t *copy = json_string_nocheck(text);
  json_array_append_new(call->texts, copy);
  return json_string_value(copy);
}

/* Whether two lists of topics have one in common. No topic is a part of another. */
static bool share_topic(const char *topics, const char *others) {
  for (size_t length; *topics; topics += length + (topics[length] == ' ')) {
    length = strcspn(topics, " ");
    if (memmem(others, strlen(others), topics, length))
      return true;
  }
  return false;
}

static int take_options(const command *self, poptContext parser, invocation *call) {
  int code;
  while ((code = poptGetNextOpt(parser)) > 0) {
    kr_option_info option;
    kr_option_at(code - 1, &option);
    const char *name = option.name;
    char *given = poptGetOptArg(parser);
    const char *value = keep(call, given);
    free(given);
    if (strcmp(name, "help") == 0) {
      if (call->speaks) {
        printf("%s\n\n", self->summary);
        poptPrintHelp(parser, stdout, 0);
      }
      return EXIT_SUCCESS;
    }
    if (strcmp(name, "json") == 0)
      call->json = true;
    else if (strcmp(name, "verbose") == 0)
      call->verbose = true;
    else if (option.is_programs)
      json_object_set_new(call->own, name, json_string_nocheck(value ? value : ""));
    else if (kr_options_set(call->context, &call->options, name, value))
      return wrong_call(self, call, "", kr_context_message(call->context));
    else if (!share_topic(option.topics, "planning"))
      json_array_append_new(call->given, json_pack("[s o?]", name, json_string_nocheck(value)));
  }
  return code == -1 ? -1 : wrong_call(self, call, poptBadOption(parser, 0), poptStrerror(code));
}

static int take_operands(const command *self, poptContext parser, invocation *call) {
  int count = 0;
  for (const char *operand; (operand = poptGetArg(parser)); count++) {
    if (count == self->most_operands)
      return wrong_call(self, call, operand, "one argument too many");
    call->operands[call->operand_count++] = keep(call, operand);
  }
  if (count < self->fewest_operands)
    return wrong_call(self, call, "", "an argument is missing");
  if (self->needs_output && !own_option(call, "output") && !own_option(call, "check"))
    return wrong_call(self, call, "", "-o FILE is missing");
  return -1;
}

int parse_arguments(const command *self, int argc, const char **argv, const char **operands,
                    invocation *call) {
  call->operands = operands;
  enum { MOST_OPTIONS = 256 };
  struct poptOption table[MOST_OPTIONS + 1] = {};
  kr_option_info option;
  for (int i = 0, used = 0; used < MOST_OPTIONS && kr_option_at(i, &option); i++) {
    bool has_letter = strcmp(option.name, "output") == 0 || strcmp(option.name, "help") == 0;
    if (share_topic(option.topics, "all") || share_topic(option.topics, self->topics))
      table[used++] =
          (struct poptOption){.longName = option.name,
                              .shortName = (char)(has_letter ? option.name[0]
                                                  : strcmp(option.name, "neighbors") == 0 ? 'k'
                                                                                          : 0),
                              .argInfo = option.value ? POPT_ARG_STRING : POPT_ARG_NONE,
                              .val = i + 1,
                              .descrip = option.help,
                              .argDescrip = option.value};
  }
  char title[32];
  snprintf(title, sizeof title, "kernridge %s", self->name);
  const char *word = argv[0];
  argv[0] = title;
  poptContext parser = poptGetContext(nullptr, argc, argv, table, 0);
  poptSetOtherOptionHelp(parser, self->usage);
  int status = take_options(self, parser, call);
  if (status < 0)
    status = take_operands(self, parser, call);
  poptFreeContext(parser);
  argv[0] = word;
  return status;
}
