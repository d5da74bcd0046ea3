#include "command.h"

static kr_status run(invocation *call) {
  kr_options reading = call->options;
  reading.skip_forces = true;
  reading.energy_unit = nullptr; /* here it is the unit of the results */
  kr_status status = kr_model_load(call->context, call->operands[0], &call->model);
  if (!status)
    status = read_data(call, 1, &reading, &call->data);
  if (!status)
    status = collect(call, kr_explain(call->context, call->model, call->data, &call->options));
  return status;
}

const command explain_command = {
    .name = "explain",
    .usage = "MODEL.h5 DATA... [--index I]",
    .summary = "Show the training samples and the features behind a prediction.",
    .fewest_operands = 2,
    .most_operands = ANY_NUMBER,
    .topics = "reading explaining ranking",
    .run = run,
    .shows = "label prediction energy_unit baseline nearest contributions",
};
