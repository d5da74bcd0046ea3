#include "command.h"

static kr_status run(invocation *call) {
  kr_model *model = nullptr;
  kr_predictions *predictions = nullptr;
  kr_data *data = nullptr, *test = nullptr;
  kr_status status = read_data(call, 0, &call->options, &data);
  if (!status)
    status = read_other_data(call, "test", &test);
  if (!status)
    status = check_predictions_path(call, test ? test : data);
  if (!status)
    status =
        collect(call, kr_ablate(call->context, data, test, &call->options, &model, &predictions));
  if (!status && own_option(call, "save"))
    status = kr_model_save(call->context, model, own_option(call, "save"));
  if (!status)
    status = write_predictions(call, predictions);
  kr_predictions_destroy(&predictions);
  kr_model_destroy(&model);
  kr_data_destroy(&test);
  kr_data_destroy(&data);
  return status;
}

const command ablate_command = {
    .name = "ablate",
    .usage = "DATA... --drop-samples|--drop-group|--drop-features ... [--test DATA] [-o OUT]",
    .summary = "Show what would change without some samples or features.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .groups = MODELLING | TESTING | ABLATING | SCORING | OUTPUT,
    .run = run,
    .shows = "dropped_samples dropped_features mean_change max_change force_max_change",
};
