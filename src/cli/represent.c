#include "command.h"

static kr_status run(invocation *call) {
  return export_data(call, kr_write_features);
}

const command represent_command = {
    .name = "represent",
    .usage = "DATA -o FEATURES.h5",
    .summary = "Write the representation of each structure.",
    .fewest_operands = 1,
    .most_operands = 1,
    .groups = READING | COLUMNS | REPRESENTATION | OUTPUT,
    .run = run,
};
