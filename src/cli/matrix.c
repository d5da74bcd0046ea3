#include "command.h"

static kr_status run(invocation *call) {
  return export_data(call, kr_write_matrix);
}

const command matrix_command = {
    .name = "matrix",
    .usage = "DATA -o K.h5 [--distances]",
    .summary = "Write the kernel matrix, or the distances.",
    .fewest_operands = 1,
    .most_operands = 1,
    .groups = READING | COLUMNS | REPRESENTATION | KERNEL | MATRIX | OUTPUT,
    .run = run,
};
