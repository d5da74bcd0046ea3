#include "command.h"

static kr_status run(invocation *call) {
  kr_status status = read_data(call, 0, &call->options, &call->data);
  if (!status && own_option(call, "model"))
    status = kr_model_load(call->context, own_option(call, "model"), &call->model);
  if (!status)
    status = collect(call, kr_select(call->context, call->model, call->data, &call->options,
                                     own_option(call, "output")));
  return status;
}

const command select_command = {
    .name = "select",
    .usage = "POOL... [--model MODEL.h5] [--count N] [-o OUT]",
    .summary = "Choose the next samples to label.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .topics = "reading columns representation kernel selecting solving output",
    .run = run,
    .shows = "method selected*",
};
