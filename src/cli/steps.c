/* Steps that several commands take. */
#include "command.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

kr_status fail(invocation *call, kr_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(call->problem, sizeof call->problem, format, arguments);
  va_end(arguments);
  return status;
}

kr_status check_outputs(invocation *call, const char *kind) {
  enum { INPUTS = 6, FILES = 9 };
  const char *files[FILES] = {
      call->options.symmetry,     call->options.label_file, own_option(call, "test-label-file"),
      own_option(call, "test"),   own_option(call, "pool"), own_option(call, "model"),
      own_option(call, "output"), own_option(call, "save"), own_option(call, "report")};
  kr_status status = KR_OK;
  const char *kinds[FILES - INPUTS] = {kind ? kind : "results", "model", "report"};
  for (int i = INPUTS; i < FILES && !status; i++) {
    if (!files[i])
      continue;
    status = kr_check_output(call->context, files[i], call->operands, call->operand_count);
    if (!status)
      status = kr_check_output(call->context, files[i], files, i);
    if (!status)
      status = kr_check_replacing(call->context, files[i], kinds[i - INPUTS]);
  }
  return status;
}

kr_status read_data(invocation *call, int first, const kr_options *options, kr_data **data) {
  return kr_data_read_files(call->context, call->operands + first, call->operand_count - first,
                            options, data);
}

kr_status read_other_data(invocation *call, const char *option, kr_data **data) {
  /* The limit is on the training samples, and another file may state a unit of its own. */
  kr_options options =
      strcmp(option, "test") == 0
          ? call->options
          : (kr_options){.length_unit = call->options.length_unit, .skip_forces = true};
  options.limit = 0;
  options.label_file = strcmp(option, "test") == 0 ? own_option(call, "test-label-file") : nullptr;
  options.default_energy_unit = options.energy_unit;
  options.energy_unit = nullptr;
  return own_option(call, option)
             ? kr_data_read(call->context, own_option(call, option), &options, data)
             : KR_OK;
}

kr_status read_training_data(invocation *call, kr_data **data, kr_data **test) {
  kr_status status = read_data(call, 0, &call->options, data);
  if (!status)
    status = read_other_data(call, "test", test);
  return status || !*test ? status
                          : kr_check_test_data(call->context, *data, *test, &call->options);
}

kr_status predict(invocation *call, const kr_model *model, const kr_data *data,
                  kr_predictions **predictions) {
  kr_status status =
      collect(call, kr_predict(call->context, model, data, &call->options, predictions));
  if (!status && call->options.variance)
    status =
        collect(call, kr_predictions_add_variance(call->context, *predictions, &call->options));
  return status;
}

kr_status score(invocation *call, const kr_model *model, const kr_data *data) {
  kr_predictions *predictions = nullptr;
  call->options.skip_forces = true;
  kr_status status = predict(call, model, data, &predictions);
  if (!status)
    status = collect(call, kr_predictions_score(call->context, predictions, &call->options));
  if (!status)
    status = write_report(call, predictions);
  kr_predictions_destroy(&predictions);
  return status;
}

kr_status write_report(invocation *call, const kr_predictions *predictions) {
  if (!own_option(call, "report"))
    return KR_OK;
  char title[1024], *results = json_dumps(call->results, 0);
  snprintf(title, sizeof title, "kernridge %s %s", call->name, call->operands[0]);
  kr_status status = kr_write_report(call->context, title, results, predictions, &call->options,
                                     own_option(call, "report"));
  free(results);
  return status;
}

kr_status write_predictions(invocation *call, const kr_predictions *predictions) {
  const char *path = own_option(call, "output");
  kr_status status = path ? kr_predictions_write(call->context, predictions, path) : KR_OK;
  return status ? status : write_report(call, predictions);
}

kr_status check_predictions_path(invocation *call, const kr_data *data) {
  const char *path = own_option(call, "output");
  return path ? kr_predictions_check_path(call->context, data, path) : KR_OK;
}

void count_time_so_far(invocation *call) {
  if (call->options.time_limit != 0)
    call->options.time_limit = fmax(call->options.time_limit - (now() - call->started), 1e-9);
}
