#include "command.h"

static kr_status run(invocation *call) {
  return collect(call,
                 kr_check_machine(call->context, call->operands[0] ? call->operands[0] : "."));
}

const command doctor_command = {
    .name = "doctor",
    .usage = "[FOLDER]",
    .summary = "Check MPI, the BLAS, the threads and a parallel write, and name what is slow.",
    .fewest_operands = 0,
    .most_operands = 1,
    .topics = "",
    .is_quick = true,
    .run = run,
    .shows = "mpi hdf5 nodes ranks by_rank solve_residual network_megabytes_a_second "
             "write_megabytes_a_second warnings*",
};
