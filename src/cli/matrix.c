#include "command.h"

static kr_status run(invocation *call) {
  kr_data *data = nullptr;
  kr_status status = read_data(call, 0, &call->options, &data);
  if (!status && own_option(call, "check"))
    status = collect(call, kr_check_matrix(call->context, data, &call->options));
  if (!status && own_option(call, "output"))
    status = collect(
        call, kr_write_matrix(call->context, data, &call->options, own_option(call, "output")));
  kr_data_destroy(&data);
  return status;
}

const command matrix_command = {
    .name = "matrix",
    .usage = "DATA... -o K.h5 [--distances] | DATA --check",
    .summary = "Write the kernel matrix or the distances, or check the matrix.",
    .fewest_operands = 1,
    .most_operands = ANY_NUMBER,
    .groups = READING | COLUMNS | REPRESENTATION | KERNEL | MATRIX | OUTPUT,
    .needs_output = true,
    .writes = "matrix",
    .run = run,
    .shows = "distance largest_eigenvalue smallest_eigenvalue condition_number verdict",
};
