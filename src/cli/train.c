#include "command.h"

static kr_status run(invocation *call) {
  kr_data *data = nullptr, *test = nullptr;
  kr_model *model = nullptr;
  kr_status status = read_training_data(call, &data, &test);
  count_time_so_far(call);
  if (!status)
    status = collect(call, kr_train(call->context, data, &call->options, &model));
  if (!status)
    status = kr_model_save(call->context, model, own_option(call, "output"));
  if (!status && test) {
    json_object_set_new(call->results, "test_samples", json_integer(kr_data_count(test)));
    call->options.energy_unit = json_string_value(json_object_get(call->results, "energy_unit"));
    call->options.solver = call->options.storage =
        nullptr; /* the variance is the one just calibrated */
  }
  if (!status)
    status = test ? score(call, model, test) : write_report(call, nullptr);
  kr_model_destroy(&model);
  kr_data_destroy(&test);
  kr_data_destroy(&data);
  return status;
}

const command train_command = {
    .name = "train",
    .usage = "DATA... -o MODEL.h5 [--test DATA]",
    .summary = "Fit a model, choosing from the data whatever is not given.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .groups =
        MODELLING | APPROXIMATING | OUTPUT | TESTING | SCORING | REPORTING | VARIANCE | RESUMING,
    .needs_output = true,
    .writes = "model",
    .run = run,
    .shows = "coverage",
};
