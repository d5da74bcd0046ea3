#include "command.h"

static kr_status run(invocation *call) {
  kr_model *model = NULL;
  kr_data *data = NULL;
  kr_status status = kr_model_load(call->context, call->operands[0], &model);
  if (!status)
    status = kr_data_read(call->context, call->operands[1], &call->options, &data);
  if (!status)
    status = score(call, model, data);
  kr_data_destroy(&data);
  kr_model_destroy(&model);
  return status;
}

const command test_command = {
    .name = "test",
    .usage = "MODEL.h5 DATA",
    .summary = "Print a model's errors on labelled samples.",
    .fewest_operands = 2,
    .most_operands = 2,
    .groups = READING | SCORING | REPORTING | VARIANCE | SOLVING,
    .run = run,
};
