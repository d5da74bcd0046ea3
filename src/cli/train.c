#include "command.h"

static kr_status run(invocation *call) {
  kr_status status = read_training_data(call, &call->data, &call->test);
  count_time_so_far(call);
  if (!status)
    status = collect(call, kr_train(call->context, call->data, &call->options, &call->model));
  if (!status)
    status = kr_model_save(call->context, call->model, own_option(call, "output"));
  if (!status && call->test) {
    json_object_set_new(call->results, "test_samples", json_integer(kr_data_count(call->test)));
    call->options.energy_unit = json_string_value(json_object_get(call->results, "energy_unit"));
    /* The variance is the one just calibrated, so the options of the solver are spent. */
    call->options.solver = call->options.storage = nullptr;
    call->options.centers = call->options.neighbors = 0;
    call->options.recall = 0;
  }
  if (!status)
    status = call->test ? score(call, call->model, call->test) : write_report(call, nullptr);
  return status;
}

const command train_command = {
    .name = "train",
    .usage = "DATA... -o MODEL.h5 [--test DATA]",
    .summary = "Fit a model, choosing from the data whatever is not given.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .topics = MODELLING "approximating output testing scoring reporting variance resuming",
    .needs_output = true,
    .writes = "model",
    .run = run,
    .shows = "coverage",
};
