#include "command.h"

static kr_status run(invocation *call) {
  kr_context *context = call->context;
  kr_data *data = NULL, *test = NULL;
  kr_model *model = NULL;
  /* The limit is on the training samples, and a test file may state a unit of its own. */
  kr_options test_options = {.length_unit = call->options.length_unit};
  kr_status status = check_output(call);
  if (!status)
    status = kr_data_read(context, call->operands[0], &call->options, &data);
  if (!status && own_option(call, "test"))
    status = kr_data_read(context, own_option(call, "test"), &test_options, &test);
  if (!status && test)
    status = kr_check_test_data(context, data, test, &call->options);
  if (!status)
    status = collect(call, kr_train(context, data, &call->options, &model));
  if (!status)
    status = kr_model_save(context, model, own_option(call, "output"));
  if (!status && test) {
    json_object_set_new(call->results, "test_samples", json_integer(kr_data_count(test)));
    call->options.energy_unit = json_string_value(json_object_get(call->results, "energy_unit"));
    status = score(call, model, test);
  }
  kr_model_destroy(&model);
  kr_data_destroy(&test);
  kr_data_destroy(&data);
  return status;
}

const command train_command = {
    .name = "train",
    .usage = "DATA -o MODEL.h5 [--test DATA]",
    .summary = "Fit a model, choosing from the data whatever is not given.",
    .fewest_operands = 1,
    .most_operands = 1,
    .groups = READING | COLUMNS | REPRESENTATION | KERNEL | FITTING | OUTPUT | TESTING | SCORING,
    .run = run,
};
