#include "command.h"

static kr_status run(invocation *call) {
  kr_status status = read_training_data(call, &call->data, &call->test);
  if (!status)
    status = read_other_data(call, "pool", &call->pool);
  if (!status)
    status = collect(
        call, kr_learning_curve(call->context, call->data, call->test, call->pool, &call->options));
  if (!status)
    status = write_report(call, nullptr);
  return status;
}

const command curve_command = {
    .name = "curve",
    .usage = "DATA... [--test DATA] [--target-error E]",
    .summary = "Measure the learning curve, and the samples that an error needs.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .topics = MODELLING "testing curve reporting",
    .run = run,
    .shows = "curve* power_law samples_needed",
};
