#include "command.h"

static kr_status run(invocation *call) {
  kr_data *data = NULL;
  kr_status status = KR_OK;
  if (call->operands[0])
    status = kr_data_read(call->context, call->operands[0], &call->options, &data);
  if (!status)
    status = collect(call, kr_plan(call->context, data, &call->options));
  kr_data_destroy(&data);
  return status;
}

const command plan_command = {
    .name = "plan",
    .usage = "DATA | --samples N [--nodes N]",
    .summary = "Print the memory, time and layout of ranks that training would need.",
    .fewest_operands = 0,
    .most_operands = 1,
    .groups = MODELLING | PLANNING,
    .run = run,
};
