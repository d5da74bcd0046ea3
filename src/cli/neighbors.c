#include "command.h"

#include <stdio.h>

static kr_status read_known(invocation *call, kr_model **model, kr_data **data) {
  const char *path = call->operands[0];
  if (kr_is_model_file(call->context, path))
    return kr_model_load(call->context, path, model);
  const char *trouble = kr_context_message(call->context);
  return *trouble ? fail(call, KR_ERROR_INPUT, "%s", trouble)
                  : kr_data_read(call->context, path, &call->options, data);
}

static kr_status search(invocation *call) {
  kr_status status =
      kr_data_read(call->context, call->operands[1],
                   &(kr_options){.length_unit = call->options.length_unit}, &call->test);
  if (!status)
    status = check_predictions_path(call, call->test);
  if (!status)
    status = read_known(call, &call->model, &call->data);
  if (!status)
    status = collect(call, kr_neighbors(call->context, call->model, call->data, call->test,
                                        &call->options, &call->predictions));
  if (!status && own_option(call, "output"))
    status = kr_predictions_write(call->context, call->predictions, own_option(call, "output"));
  return status;
}

static kr_status run(invocation *call) {
  bool measures = own_option(call, "benchmark");
  if (measures == (call->operands[1] != nullptr) || (measures && own_option(call, "output")))
    return fail(call, KR_ERROR_ARGUMENT,
                "give either DATA and QUERY, or --benchmark and one file without -o");
  kr_status status =
      measures
          ? collect(call, kr_benchmark_neighbors(call->context, call->operands[0], &call->options))
          : search(call);
  return status ? status : write_report(call, nullptr);
}

const command neighbors_command = {
    .name = "neighbors",
    .usage = "DATA|MODEL.h5 QUERY [-k K] [-o OUT] | --benchmark FILE.hdf5",
    .summary = "Find the nearest samples to each query.",
    .fewest_operands = 1,
    .most_operands = 2,
    .topics = "reading columns representation searching output reporting",
    .run = run,
    .shows = "queries neighbors metric method recall",
};
