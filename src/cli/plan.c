#include "command.h"
#include "launcher.h"

#include <stdlib.h>

static kr_status write_job(invocation *call) {
  char *script = job_script(call);
  if (!holds_on_all_ranks(script != nullptr) || !script) {
    free(script);
    return fail(call, KR_ERROR_MEMORY, "out of memory");
  }
  kr_status status = own_option(call, "output")
                         ? kr_write_text(call->context, script, own_option(call, "output"))
                         : KR_OK;
  if (!own_option(call, "output") && call->speaks)
    fputs(script, stdout);
  free(script);
  return status;
}

static kr_status run(invocation *call) {
  kr_status status = KR_OK;
  if (own_option(call, "output") && !own_option(call, "sbatch"))
    return fail(call, KR_ERROR_ARGUMENT, "plan takes -o only with --sbatch");
  if (call->operands[0])
    status = read_data(call, 0, &call->options, &call->data);
  if (!status)
    status = collect(call, kr_plan(call->context, call->data, &call->options));
  if (!status && own_option(call, "sbatch"))
    status = write_job(call);
  return status;
}

const command plan_command = {
    .name = "plan",
    .usage = "DATA... | --samples N [--nodes N] [--sbatch]",
    .summary = "Print the memory, time and layout of ranks that training would need.",
    .fewest_operands = 0,
    .most_operands = ANY_NUMBER,
    .topics = MODELLING "approximating planning output",
    .writes = "job",
    .is_quick = true,
    .run = run,
    .shows = "rows solver seconds memory_per_node fits nodes ranks_per_node alternatives*",
};
