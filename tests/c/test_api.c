/* The public header and the shared library, as a dynamics code would use them: without MPI_Init. */
#include "checks.h"

#include "kernridge.h"

#include <dlfcn.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 12, POINTS = 64 };

static double morse(double r, double *slope) {
  double decay = exp(1.1 - r);
  *slope = 2 * (1 - decay) * decay;
  return (1 - decay) * (1 - decay);
}

/* Carbon monoxide along x, from 0.9 to 1.45 angstrom. */
static kr_data *make_data(kr_context *context) {
  int64_t atom_counts[SAMPLES];
  int32_t numbers[SAMPLES][2];
  double positions[SAMPLES][6] = {{0}}, forces[SAMPLES][6] = {{0}}, energies[SAMPLES];
  for (int i = 0; i < SAMPLES; i++) {
    atom_counts[i] = 2;
    numbers[i][0] = 6;
    numbers[i][1] = 8;
    energies[i] = morse(positions[i][3] = 0.9 + 0.05 * i, &forces[i][0]);
    forces[i][3] = -forces[i][0];
  }
  kr_arrays arrays = {.count = SAMPLES,
                      .atom_counts = atom_counts,
                      .numbers = (int32_t *)numbers,
                      .positions = (double *)positions,
                      .forces = (double *)forces,
                      .column_count = 1,
                      .column_names = (const char *[]){"energy"},
                      .columns = energies};
  kr_data *data;
  assert_int_equal(kr_data_create(context, &arrays, &(kr_options){.energy_unit = "eV"}, &data),
                   KR_OK);
  return data;
}

static kr_potential *make_potential(kr_context *context) {
  kr_data *data = make_data(context);
  kr_model *model;
  kr_potential *potential;
  kr_predictions *predictions;
  kr_options options = {.kernel = "gaussian", .sigma = 0.5, .lambda = 1e-10};
  assert_int_equal(kr_train(context, data, &options, &model), KR_OK);
  assert_non_null(strstr(kr_context_report(context), "\"rows\": 24"));
  assert_int_equal(kr_model_save(context, model, "api-model.h5"), KR_OK);
  kr_model_destroy(&model);
  assert_int_equal(kr_model_load(context, "api-model.h5", &model), KR_OK);
  remove("api-model.h5");
  assert_int_equal(kr_predict(context, model, data, nullptr, &predictions), KR_OK);
  double slope, energy = morse(0.9, &slope);
  assert_near(kr_predictions_values(predictions)[0], energy, 1e-5);
  assert_near(kr_predictions_forces(predictions)[0], slope, 1e-5);
  assert_near(kr_predictions_extrapolation(predictions)[0], 0, 1e-9);
  assert_int_equal(kr_potential_create(context, model, data, "meV", &potential), KR_OK);
  kr_predictions_destroy(&predictions);
  kr_model_destroy(&model);
  kr_data_destroy(&data);
  return potential;
}

static void a_potential_serves_several_threads(void **state) {
  (void)state;
  kr_context *context;
  assert_int_equal(kr_context_create(&context), KR_OK);
  kr_potential *potential = make_potential(context);
  kr_context_destroy(&context);
  int64_t size = kr_potential_work_size(potential);
  double *work = calloc((size_t)(POINTS * size), sizeof *work);
  double energies[POINTS], forces[POINTS][6], extrapolation[POINTS], slope;
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < POINTS; i++)
    energies[i] = kr_potential_evaluate(potential, (double[6]){[4] = 0.95 + 0.005 * i},
                                        work + i * size, forces[i], &extrapolation[i]);
  for (int i = 0; i < POINTS; i++) {
    assert_near(energies[i], 1000 * morse(0.95 + 0.005 * i, &slope), 0.01);
    assert_near(forces[i][1], 1000 * slope, 0.1);
    assert_true(extrapolation[i] < 1);
  }

  kr_potential_evaluate(potential, (double[6]){[4] = 0.6}, work, forces[0], &extrapolation[0]);
  kr_potential_evaluate(potential, (double[6]){0}, work, forces[1], &extrapolation[1]);

  assert_true(extrapolation[0] > 1 && isinf(extrapolation[1]));
  free(work);
  kr_potential_destroy(&potential);
}

static void a_failure_gives_a_message_and_no_handle(void **state) {
  (void)state;
  kr_context *context;
  kr_model *model;
  assert_int_equal(kr_context_create_mpi(0, &context), KR_ERROR_ARGUMENT);
  assert_int_equal(kr_context_create(&context), KR_OK);
  kr_data *data = make_data(context);
  assert_int_equal(kr_train(context, data, &(kr_options){.kernel = "cubic"}, &model),
                   KR_ERROR_ARGUMENT);
  assert_null(model);
  assert_non_null(strstr(kr_context_message(context), "matern52"));
  assert_int_equal(kr_train(context, data, nullptr, &model), KR_OK);
  kr_model_destroy(&model);
  kr_data_destroy(&data);
  kr_context_destroy(&context);
}

static void a_report_gives_its_numbers_and_shows_the_threads(void **) {
  kr_context *context;
  kr_model *model;
  assert_int_equal(kr_context_create(&context), KR_OK);
  assert_true(isnan(kr_context_number(context, "samples")));
  assert_int_equal(kr_context_set_threads(context, -1), KR_ERROR_ARGUMENT);
  kr_data *data = make_data(context);
  for (int threads = 1; threads <= 3; threads += 2) {
    assert_int_equal(kr_context_set_threads(context, threads), KR_OK);
    assert_int_equal(kr_train(context, data, &(kr_options){.sigma = 0.25}, &model), KR_OK);
    assert_true(kr_context_number(context, "threads") == threads);
    kr_model_destroy(&model);
  }
  assert_true(kr_context_number(context, "sigma") == 0.25);
  assert_true(kr_context_number(context, "exact") == 1);
  assert_true(kr_context_number(context, "grid.1") == 1);
  assert_true(kr_context_number(context, "held_out.mae") > 0);
  const char *const absent[] = {"", "kernel", "grid.2", "grid.", "sigma.0", "held_out", "held"};
  for (size_t i = 0; i < sizeof absent / sizeof *absent; i++)
    assert_true(isnan(kr_context_number(context, absent[i])));
  kr_data_destroy(&data);
  kr_context_destroy(&context);
}

static void scalapack_takes_our_step(void **state) {
  (void)state;
  int (*step)(const int *, const char *);
  *(void **)&step = dlsym(RTLD_DEFAULT, "pilaenv_");
  assert_int_equal(step(&(int){0}, "D"), 256);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_potential_serves_several_threads),
      cmocka_unit_test(a_failure_gives_a_message_and_no_handle),
      cmocka_unit_test(a_report_gives_its_numbers_and_shows_the_threads),
      cmocka_unit_test(scalapack_takes_our_step)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
