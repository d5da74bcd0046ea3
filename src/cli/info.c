#include "command.h"

static kr_status run(invocation *call) {
  return collect(call, kr_describe_file(call->context, call->operands[0], &call->options));
}

const command info_command = {
    .name = "info",
    .usage = "FILE",
    .summary = "Print what a data file or a model holds.",
    .fewest_operands = 1,
    .most_operands = 1,
    .groups = READING,
    .run = run,
};
