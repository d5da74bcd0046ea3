/* Steps that several commands take. */
#include "command.h"

kr_status check_output(const invocation *call) {
  const char *given[] = {call->operands[0], call->operands[1], own_option(call, "test")},
             *inputs[3];
  int count = 0;
  for (int i = 0; i < 3; i++)
    if (given[i])
      inputs[count++] = given[i];
  return kr_check_output(call->context, own_option(call, "output"), inputs, count);
}

kr_status score(invocation *call, const kr_model *model, const kr_data *data) {
  kr_predictions *predictions = NULL;
  call->options.skip_forces = true;
  kr_status status =
      collect(call, kr_predict(call->context, model, data, &call->options, &predictions));
  if (!status)
    status = collect(call, kr_predictions_score(call->context, predictions, &call->options));
  kr_predictions_destroy(&predictions);
  return status;
}

kr_status export_data(invocation *call, exporter write) {
  kr_data *data = NULL;
  kr_status status = check_output(call);
  if (!status)
    status = kr_data_read(call->context, call->operands[0], &call->options, &data);
  if (!status)
    status = collect(call, write(call->context, data, &call->options, own_option(call, "output")));
  kr_data_destroy(&data);
  return status;
}
