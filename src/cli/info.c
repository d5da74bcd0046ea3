#include "command.h"

static kr_status run(invocation *call) {
  return collect(
      call, kr_describe_files(call->context, call->operands, call->operand_count, &call->options));
}

const command info_command = {
    .name = "info",
    .usage = "FILE...",
    .summary = "Print what a data file or a model holds.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .topics = "reading columns",
    .is_quick = true,
    .run = run,
    .shows = "kind elements min_atoms max_atoms periodic_samples features labels columns forces "
             "stress energy_unit length_unit first_label first_force first_cell",
};
