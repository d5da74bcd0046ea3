#include "command.h"

#include <string.h>
#include <strings.h>

static kr_status run(invocation *call) {
  kr_context *context = call->context;
  kr_options reading = call->options;
  reading.skip_forces = true;
  reading.energy_unit = nullptr; /* here it is the unit of the output */
  const char *extension = strrchr(own_option(call, "output"), '.');
  call->options.skip_forces = extension && strcasecmp(extension, ".csv") == 0; /* it holds none */
  kr_status status = kr_model_load(context, call->operands[0], &call->model);
  if (!status)
    status = read_data(call, 1, &reading, &call->data);
  if (!status)
    status = check_predictions_path(call, call->data);
  if (!status)
    status = predict(call, call->model, call->data, &call->predictions);
  if (!status)
    status = write_predictions(call, call->predictions);
  return status;
}

const command predict_command = {
    .name = "predict",
    .usage = "MODEL.h5 DATA... -o OUT.csv|OUT.xyz|OUT.h5",
    .summary = "Write a model's predictions.",
    .fewest_operands = 2,
    .most_operands = ANY_NUMBER,
    .topics = "reading output predicting variance solving",
    .needs_output = true,
    .run = run,
    .shows = "energy_unit",
};
