#include "command.h"

static kr_status run(invocation *call) {
  kr_status status = read_data(call, 0, &call->options, &call->data);
  if (!status)
    status = read_other_data(call, "test", &call->test);
  if (!status)
    status = check_predictions_path(call, call->test ? call->test : call->data);
  if (!status)
    status = collect(call, kr_ablate(call->context, call->data, call->test, &call->options,
                                     &call->model, &call->predictions));
  if (!status && own_option(call, "save"))
    status = kr_model_save(call->context, call->model, own_option(call, "save"));
  if (!status)
    status = write_predictions(call, call->predictions);
  return status;
}

const command ablate_command = {
    .name = "ablate",
    .usage = "DATA... --drop-samples|--drop-group|--drop-features ... [--test DATA] [-o OUT]",
    .summary = "Show what would change without some samples or features.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .topics = MODELLING "testing ablating scoring output",
    .run = run,
    .shows = "dropped_samples dropped_features mean_change max_change force_max_change",
};
