/* A SLURM job for a plan. */
#include "command.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The functions that the scripts in jobs/ source. */
static const char job_functions[] = {
#embed "../../jobs/common.sh" suffix(, '\0')
};

/* Assumed, in bytes a second: what one node writes, and what the file system takes. */
constexpr double NODE_WRITE_RATE = 2e8;
constexpr double FILE_SYSTEM_RATE = 2e9;
/* In seconds. SLURM's signals may come a minute off, and it takes no longer lead. */
enum { LEAST_LEAD = 120, LONGEST_LEAD = 65535, FOR_THE_REST = 600, USUAL_LIMIT = 24 * 3600 };

static double result(const invocation *call, const char *key) {
  return json_number_value(json_object_get(call->results, key));
}

/* As one word for the shell, whatever it holds. */
static void put_quoted(FILE *out, const char *text) {
  fputc('\'', out);
  for (; *text; text++)
    *text == '\'' ? fputs("'\\''", out) : fputc(*text, out);
  fputc('\'', out);
}

static void put_path(FILE *out, const char *path) {
  char *whole = realpath(path, nullptr),
       *here = whole || *path == '/' || !strchr(path, ':') ? nullptr : realpath(".", nullptr);
  if (here) { /* FILE:NAME */
    put_quoted(out, here);
    fputc('/', out);
  }
  put_quoted(out, whole ? whole : path);
  free(whole);
  free(here);
}

static void put_paths(FILE *out, const invocation *call) {
  for (int i = 0; i < call->operand_count; i++) {
    fputs(i ? " " : "", out);
    put_path(out, call->operands[i]);
  }
}

static void put_directives(FILE *out, const invocation *call) {
  double nodes = result(call, "nodes"), memory = result(call, "memory_per_node");
  double lead =
      fmin(LEAST_LEAD + 2 * nodes * memory / fmin(nodes * NODE_WRITE_RATE, FILE_SYSTEM_RATE),
           LONGEST_LEAD);
  double limit = call->options.time_limit != 0 ? call->options.time_limit : USUAL_LIMIT;
  double minutes =
      fmax(1, floor(fmin(2 * result(call, "seconds") + FOR_THE_REST + lead, limit) / 60));
  if (lead > 30 * minutes && call->speaks)
    fprintf(stderr,
            "saving may take %.0f min, so this job would spend most of its %.0f min on that; raise "
            "--time-limit if the queue allows\n",
            lead / 120, minutes);
  double megabytes =
      fmin(1.15 * memory + 1e8 * result(call, "ranks_per_node"), result(call, "available_memory")) /
      (1 << 20);
  fprintf(out,
          "#!/usr/bin/env bash\n"
          "#SBATCH --job-name=kernridge\n#SBATCH --nodes=%.0f\n#SBATCH --ntasks-per-node=%.0f\n"
          "#SBATCH --cpus-per-task=%.0f\n#SBATCH --mem=%.0fM\n#SBATCH --time=%.0f\n"
          "#SBATCH --signal=B:USR1@%.0f\n#SBATCH --requeue\n#SBATCH --open-mode=append\n"
          "# kernridge_format=1: %.0f rows by %s, in about %.0f s\n",
          nodes, result(call, "ranks_per_node"), result(call, "threads"), floor(megabytes), minutes,
          fmin(lead, 30 * minutes), result(call, "rows"),
          json_string_value(json_object_get(call->results, "solver")),
          ceil(result(call, "seconds")));
}

static void put_command(FILE *out, const invocation *call) {
  fputs("\nlaunch_until_done train ", out);
  bool has_own_data = call->operands[0] && !call->options.samples;
  if (has_own_data)
    put_paths(out, call);
  else
    fputs("\"${1:?give the data file after the name of this script}\" \"${@:2}\"", out);
  fputs(" -o \"${MODEL:-kernridge-$SLURM_JOB_ID.h5}\"", out);
  for (size_t i = 0; i < json_array_size(call->given); i++) {
    const json_t *option = json_array_get(call->given, i);
    const char *name = json_string_value(json_array_get(option, 0)),
               *value = json_string_value(json_array_get(option, 1));
    if (!has_own_data && (strcmp(name, "limit") == 0 || strcmp(name, "label-file") == 0))
      continue; /* they belong to the stand-in */
    fprintf(out, " \\\n  --%s%s", name, value ? "=" : "");
    if (value)
      (strcmp(name, "label-file") == 0 || strcmp(name, "symmetry") == 0 ? put_path
                                                                        : put_quoted)(out, value);
  }
  fputc('\n', out);
}

char *job_script(const invocation *call) {
  char *text = nullptr;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (!out)
    return nullptr;
  put_directives(out, call);
  fputs("\nprogram=", out);
  put_path(out, "/proc/self/exe");
  fprintf(out, "\nKERNRIDGE=${KERNRIDGE:-$program}\n\n%s", job_functions);
  put_command(out, call);
  if (!(ferror(out) | fclose(out)))
    return text;
  free(text);
  return nullptr;
}
