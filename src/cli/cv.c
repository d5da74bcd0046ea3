#include "command.h"

static kr_status run(invocation *call) {
  kr_status status = read_data(call, 0, &call->options, &call->data);
  if (!status)
    status = check_predictions_path(call, call->data);
  if (!status)
    status = collect(
        call, kr_cross_validate(call->context, call->data, &call->options, &call->predictions));
  if (!status)
    status = write_predictions(call, call->predictions);
  return status;
}

const command cv_command = {
    .name = "cv",
    .usage = "DATA... [--folds loo|K] [--group KEY] [-o OUT]",
    .summary = "Cross-validate exactly, and list the likeliest wrong labels.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .topics = MODELLING "folding ranking scoring output reporting",
    .run = run,
    .shows = "suspects",
};
