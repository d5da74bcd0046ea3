#include "command.h"

static kr_status run(invocation *call) {
  kr_status status = read_data(call, 0, &call->options, &call->data);
  if (!status)
    status = collect(call, kr_write_features(call->context, call->data, &call->options,
                                             own_option(call, "output")));
  return status;
}

const command represent_command = {
    .name = "represent",
    .usage = "DATA... -o FEATURES.h5",
    .summary = "Write the representation of each structure.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .topics = "reading columns representation output",
    .needs_output = true,
    .writes = "features",
    .run = run,
    .shows = "features",
};
