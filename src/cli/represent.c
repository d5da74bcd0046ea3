#include "command.h"

static kr_status run(invocation *call) {
  kr_data *data = nullptr;
  kr_status status = read_data(call, 0, &call->options, &data);
  if (!status)
    status = collect(
        call, kr_write_features(call->context, data, &call->options, own_option(call, "output")));
  kr_data_destroy(&data);
  return status;
}

const command represent_command = {
    .name = "represent",
    .usage = "DATA... -o FEATURES.h5",
    .summary = "Write the representation of each structure.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .groups = READING | COLUMNS | REPRESENTATION | OUTPUT,
    .needs_output = true,
    .writes = "features",
    .run = run,
    .shows = "features",
};
