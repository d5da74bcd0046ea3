/* usage: single_structure MODEL.h5 DATA POSITIONS
 * Prints the mean time of kr_potential_evaluate over POSITIONS: raw doubles, structure after
 * structure. */
#include "kernridge.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void measure(const kr_potential *potential, FILE *file) {
  size_t length = 3 * (size_t)kr_potential_atom_count(potential);
  double *positions =
      calloc(2 * length + (size_t)kr_potential_work_size(potential), sizeof *positions);
  double seconds = 0, calls = 0, extrapolation;
  for (; positions && fread(positions, sizeof *positions, length, file) == length; calls++) {
    seconds -= now();
    kr_potential_evaluate(potential, positions, positions + 2 * length, positions + length,
                          &extrapolation);
    seconds += now();
  }
  printf("{\"single_seconds\": %g}\n", seconds / calls);
  free(positions);
}

int main(int argc, char **argv) {
  kr_context *context = nullptr;
  kr_model *model = nullptr;
  kr_data *data = nullptr;
  kr_potential *potential = nullptr;
  FILE *file = nullptr;
  if (argc != 4 || kr_context_create(&context) || kr_model_load(context, argv[1], &model) ||
      kr_data_read(context, argv[2], nullptr, &data) ||
      kr_potential_create(context, model, data, nullptr, &potential) ||
      !(file = fopen(argv[3], "rb"))) {
    fprintf(stderr, "%s\n",
            context && !potential ? kr_context_message(context) : "cannot read the positions");
    return EXIT_FAILURE;
  }
  measure(potential, file);
  fclose(file);
  kr_potential_destroy(&potential);
  kr_data_destroy(&data);
  kr_model_destroy(&model);
  kr_context_destroy(&context);
  return EXIT_SUCCESS;
}
