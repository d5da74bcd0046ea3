#include "command.h"

static kr_status run(invocation *call) {
  kr_status status = kr_model_load(call->context, call->operands[0], &call->model);
  /* The model's labels tell which forces are meant, and which samples to skip. */
  json_t *summary = status ? nullptr : json_loads(kr_context_report(call->context), 0, nullptr),
         *label;
  size_t index;
  json_array_foreach(json_object_get(summary, "labels"), index, label) {
    if (index < KR_MAX_NAMES && (call->options.skip_missing || !index))
      call->options.labels.names[call->options.labels.count++] = json_string_value(label);
  }
  json_array_append_new(call->texts, summary);
  if (!status)
    status = read_data(call, 1, &call->options, &call->data);
  if (!status)
    status = score(call, call->model, call->data);
  return status;
}

const command test_command = {
    .name = "test",
    .usage = "MODEL.h5 DATA...",
    .summary = "Print a model's errors on labelled samples.",
    .fewest_operands = 2,
    .most_operands = ANY_NUMBER,
    .topics = "reading scoring reporting variance solving",
    .run = run,
    .shows = "coverage",
};
