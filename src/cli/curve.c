#include "command.h"

static kr_status run(invocation *call) {
  kr_data *data = nullptr, *test = nullptr, *pool = nullptr;
  kr_status status = read_training_data(call, &data, &test);
  if (!status)
    status = read_other_data(call, "pool", &pool);
  if (!status)
    status = collect(call, kr_learning_curve(call->context, data, test, pool, &call->options));
  if (!status)
    status = write_report(call, nullptr);
  kr_data_destroy(&pool);
  kr_data_destroy(&test);
  kr_data_destroy(&data);
  return status;
}

const command curve_command = {
    .name = "curve",
    .usage = "DATA... [--test DATA] [--target-error E]",
    .summary = "Measure the learning curve, and the samples that an error needs.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .groups = MODELLING | TESTING | CURVE | REPORTING,
    .run = run,
    .shows = "curve* power_law samples_needed",
};
