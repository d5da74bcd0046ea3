#include "command.h"

static kr_status run(invocation *call) {
  kr_data *data = nullptr;
  kr_status status = read_data(call, 0, &call->options, &data);
  count_time_so_far(call);
  if (!status)
    status = collect(call, kr_scan(call->context, data, &call->options));
  if (!status)
    status = write_report(call, nullptr);
  kr_data_destroy(&data);
  return status;
}

const command scan_command = {
    .name = "scan",
    .usage = "DATA... [--kernel A,B] [--sigmas LIST] [--lambdas LIST]",
    .summary = "Find the best kernel, sigma and lambda on all the data.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .groups = MODELLING | FOLDING | SCANNING | REPORTING | RESUMING,
    .run = run,
    .shows = "criterion score",
};
