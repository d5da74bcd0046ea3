#include "command.h"

static kr_status run(invocation *call) {
  kr_model *model = nullptr;
  kr_data *data = nullptr;
  kr_status status = read_data(call, 0, &call->options, &data);
  if (!status && own_option(call, "model"))
    status = kr_model_load(call->context, own_option(call, "model"), &model);
  if (!status)
    status = collect(
        call, kr_select(call->context, model, data, &call->options, own_option(call, "output")));
  kr_model_destroy(&model);
  kr_data_destroy(&data);
  return status;
}

const command select_command = {
    .name = "select",
    .usage = "POOL... [--model MODEL.h5] [--count N] [-o OUT]",
    .summary = "Choose the next samples to label.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .groups = READING | COLUMNS | REPRESENTATION | KERNEL | SELECTING | SOLVING | OUTPUT,
    .run = run,
    .shows = "method selected*",
};
