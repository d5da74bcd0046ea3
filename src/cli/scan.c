#include "command.h"

static kr_status run(invocation *call) {
  kr_status status = read_data(call, 0, &call->options, &call->data);
  count_time_so_far(call);
  if (!status)
    status = collect(call, kr_scan(call->context, call->data, &call->options));
  if (!status)
    status = write_report(call, nullptr);
  return status;
}

const command scan_command = {
    .name = "scan",
    .usage = "DATA... [--kernel A,B] [--sigmas LIST] [--lambdas LIST]",
    .summary = "Find the best kernel, sigma and lambda on all the data.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .topics = MODELLING "folding scanning reporting resuming",
    .run = run,
    .shows = "criterion score",
};
