#include "command.h"

static kr_status run(invocation *call) {
  kr_predictions *predictions = nullptr;
  kr_data *data = nullptr;
  kr_status status = read_data(call, 0, &call->options, &data);
  if (!status)
    status = check_predictions_path(call, data);
  if (!status)
    status = collect(call, kr_cross_validate(call->context, data, &call->options, &predictions));
  if (!status)
    status = write_predictions(call, predictions);
  kr_predictions_destroy(&predictions);
  kr_data_destroy(&data);
  return status;
}

const command cv_command = {
    .name = "cv",
    .usage = "DATA... [--folds loo|K] [--group KEY] [-o OUT]",
    .summary = "Cross-validate exactly, and list the likeliest wrong labels.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .groups = MODELLING | FOLDING | RANKING | SCORING | OUTPUT | REPORTING,
    .run = run,
    .shows = "suspects",
};
