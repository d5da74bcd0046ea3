#include "command.h"

static kr_status run(invocation *call) {
  kr_model *model = nullptr;
  kr_data *data = nullptr;
  kr_options reading = call->options;
  reading.skip_forces = true;
  reading.energy_unit = nullptr; /* here it is the unit of the results */
  kr_status status = kr_model_load(call->context, call->operands[0], &model);
  if (!status)
    status = read_data(call, 1, &reading, &data);
  if (!status)
    status = collect(call, kr_explain(call->context, model, data, &call->options));
  kr_model_destroy(&model);
  kr_data_destroy(&data);
  return status;
}

const command explain_command = {
    .name = "explain",
    .usage = "MODEL.h5 DATA... [--index I]",
    .summary = "Show the training samples and the features behind a prediction.",
    .fewest_operands = 2,
    .most_operands = ANY_NUMBER,
    .groups = READING | EXPLAINING | RANKING,
    .run = run,
    .shows = "label prediction energy_unit baseline nearest contributions",
};
