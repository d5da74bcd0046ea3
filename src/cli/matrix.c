#include "command.h"

static kr_status run(invocation *call) {
  kr_status status = read_data(call, 0, &call->options, &call->data);
  if (!status && own_option(call, "check"))
    status = collect(call, kr_check_matrix(call->context, call->data, &call->options));
  if (!status && own_option(call, "output"))
    status = collect(call, kr_write_matrix(call->context, call->data, &call->options,
                                           own_option(call, "output")));
  return status;
}

const command matrix_command = {
    .name = "matrix",
    .usage = "DATA... -o K.h5 [--distances] | DATA --check",
    .summary = "Write the kernel matrix or the distances, or check the matrix.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .topics = "reading columns representation kernel matrix output",
    .needs_output = true,
    .writes = "matrix",
    .run = run,
    .shows = "distance largest_eigenvalue smallest_eigenvalue condition_number verdict",
};
