/* A toy atomic descriptor, and all that it gets from the library for nothing: forces, stress, every
 * solver, the model's file and the evaluator. The answers are those of a pair potential. */
#include "atoms/descriptor.h"
#include "base/random.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

/* ---- The descriptor: Gaussians of the distance, summed over the neighbours of each type ---- */

typedef struct {
  double shells, radius;
} toy;

static void describe(const kr_environment *job) {
  const toy *self = (const toy *)job->settings->own;
  int64_t shells = (int64_t)self->shells;
  memset(job->features, 0, (size_t)job->settings->width * sizeof(double));
  if (job->jacobian)
    memset(job->jacobian, 0, (size_t)(3 * job->count * job->width) * sizeof(double));
  for (int64_t i = 0; i < job->count; i++)
    for (int64_t shell = 0; shell < shells; shell++) {
      const kr_neighbor *other = &job->neighbors[i];
      int64_t feature = other->type * shells + shell;
      double gap = other->distance - self->radius * (double)(shell + 1) / self->shells;
      double left = self->radius - other->distance, bell = exp(-gap * gap);
      double derivative = -bell * left * (2 + 2 * gap * left);
      job->features[feature] += bell * left * left;
      for (int64_t k = 0; job->jacobian && k < 3 * job->width; k++)
        job->jacobian[3 * i * job->width + k] += derivative * other->offset[k / job->width] /
                                                 other->distance *
                                                 job->axes[feature * job->width + k % job->width];
    }
}

static bool configure(kr_context *, kr_atom_settings *settings) {
  const toy *self = (const toy *)settings->own;
  settings->cutoff = self->radius;
  settings->width = settings->types * (int64_t)self->shells;
  settings->describe = describe;
  return true;
}

static const kr_atomic_descriptor toy_descriptor = {
    .name = "toy",
    .settings = {{KR_SETTING(toy, shells), {12, 12, 12, 12}, 1, 64, true},
                 {KR_SETTING(toy, radius), {4, 4, 4, 4}, 1, 20, false}},
    .cutoffs = {"radius"},
    .configure = configure};

extern const kr_atomic_descriptor kr_fchl19_descriptor;
const kr_atomic_descriptor *const kr_atomic_descriptors[] = {&kr_fchl19_descriptor, &toy_descriptor,
                                                             nullptr};

/* ---- Cubic cells of four atoms and two elements, with the pair energy c (3.5 - r)^4 ---- */

enum { ATOMS = 4, CELLS = 40 };

typedef struct {
  int64_t counts[CELLS];
  int32_t numbers[CELLS][ATOMS];
  double positions[CELLS][ATOMS][3], forces[CELLS][ATOMS][3];
  double cells[CELLS][9], stresses[CELLS][9], energies[CELLS];
} crystals;

static void add_pair(crystals *all, int cell, int i, int j, int image) {
  double side = all->cells[cell][0], offset[3], r = 0;
  for (int axis = 0; axis < 3; axis++, image /= 3) {
    offset[axis] =
        all->positions[cell][j][axis] - all->positions[cell][i][axis] + side * (image % 3 - 1);
    r = hypot(r, offset[axis]);
  }
  if (r == 0 || r > 3.5)
    return;
  double half = i % 2 == j % 2 ? 0.05 : 0.1, derivative = -4 * half * pow(3.5 - r, 3) / r;
  all->energies[cell] += half * pow(3.5 - r, 4);
  for (int k = 0; k < 3; k++)
    all->forces[cell][i][k] += 2 * derivative * offset[k];
  for (int k = 0; k < 9; k++)
    all->stresses[cell][k] += derivative * offset[k / 3] * offset[k % 3] / pow(side, 3);
}

static kr_data *make_crystals(kr_context *context, uint64_t seed, double shake, crystals *all) {
  *all = (crystals){};
  uint64_t draw = 0;
  for (int cell = 0; cell < CELLS; cell++) {
    double side = 3.6 + 0.2 * kr_uniform(seed, draw++);
    all->counts[cell] = ATOMS;
    for (int axis = 0; axis < 3; axis++) {
      all->cells[cell][4L * axis] = side;
      for (int atom = 0; atom < ATOMS; atom++) {
        all->numbers[cell][atom] = atom % 2 ? 28 : 29;
        all->positions[cell][atom][axis] =
            (atom && atom != axis + 1) * side / 2 + shake * kr_uniform(seed, draw++);
      }
    }
    for (int k = 0; k < ATOMS * ATOMS * 27; k++)
      add_pair(all, cell, k % ATOMS, k / ATOMS % ATOMS, k / (ATOMS * ATOMS));
  }
  kr_arrays arrays = {.count = CELLS,
                      .atom_counts = all->counts,
                      .numbers = (int32_t *)all->numbers,
                      .positions = (double *)all->positions,
                      .forces = (double *)all->forces,
                      .cells = (double *)all->cells,
                      .stresses = (double *)all->stresses,
                      .column_count = 1,
                      .column_names = (const char *[]){"energy"},
                      .columns = all->energies};
  kr_data *data;
  assert_int_equal(kr_data_create(context, &arrays, &(kr_options){.energy_unit = "eV"}, &data),
                   KR_OK);
  return data;
}

static double relative_error(const double *found, const double *truth, int count) {
  double error = 0, size = 0;
  for (int i = 0; i < count; i++) {
    error = hypot(error, found[i] - truth[i]);
    size = hypot(size, truth[i]);
  }
  return error / size;
}

/* The evaluator for one structure agrees with the batch, and with its own finite differences. */
static void check_potential(kr_context *context, const kr_model *model, const kr_data *data,
                            crystals *all, const kr_predictions *batch) {
  kr_potential *potential;
  assert_int_equal(kr_potential_create(context, model, data, nullptr, &potential), KR_OK);
  double *work = kr_allocate(context, kr_potential_work_size(potential), sizeof *work);
  double *positions = (double *)all->positions[0], forces[3 * ATOMS], others[3 * ATOMS], measure;
  double energy = kr_potential_evaluate(potential, positions, work, forces, &measure);
  assert_true(fabs(energy - kr_predictions_values(batch)[0]) < 1e-7);
  assert_true(relative_error(forces, kr_predictions_forces(batch), 3 * ATOMS) < 1e-6);
  positions[4] += 1e-3;
  double ahead = kr_potential_evaluate(potential, positions, work, others, &measure);
  positions[4] -= 2e-3;
  double behind = kr_potential_evaluate(potential, positions, work, others, &measure);
  assert_true(fabs((behind - ahead) / 2e-3 - forces[4]) < 1e-4);
  kr_free(work);
  kr_potential_destroy(&potential);
}

static void a_new_descriptor_learns_with(void **state) {
  kr_options options = {.representation = "toy:shells=10",
                        .cutoff = 3.6,
                        .kernel = "gaussian",
                        .solver = *state,
                        .sigma = 20,
                        .lambda = 1e-7};
  static crystals known, unknown;
  kr_context *context;
  kr_model *model;
  kr_predictions *found;
  assert_int_equal(kr_context_create(&context), KR_OK);
  /* The test cells are shaken less, so that no pair is close enough for the repulsive core. */
  kr_data *training = make_crystals(context, 1, 0.3, &known),
          *test = make_crystals(context, 2, 0.15, &unknown);
  assert_int_equal(kr_train(context, training, &options, &model), KR_OK);
  assert_true(kr_context_number(context, "features") == 20);
  assert_int_equal(kr_model_save(context, model, "toy.h5"), KR_OK);
  kr_model_destroy(&model);
  assert_int_equal(kr_model_load(context, "toy.h5", &model), KR_OK);
  remove("toy.h5");
  assert_int_equal(kr_predict(context, model, test, nullptr, &found), KR_OK);
  assert_true(relative_error(kr_predictions_values(found), unknown.energies, CELLS) < 0.02);
  if (strcmp(options.solver, "local") != 0) { /* that one has no forces */
    assert_true(relative_error(kr_predictions_forces(found), (double *)unknown.forces,
                               3 * ATOMS * CELLS) < 0.02);
    assert_true(relative_error(kr_predictions_extra(found, "stress", nullptr),
                               (double *)unknown.stresses, 9 * CELLS) < 0.02);
    check_potential(context, model, test, &unknown, found);
  }
  kr_predictions_destroy(&found);
  kr_model_destroy(&model);
  kr_data_destroy(&training);
  kr_data_destroy(&test);
  kr_context_destroy(&context);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(a_new_descriptor_learns_with, "cholesky"),
      cmocka_unit_test_prestate(a_new_descriptor_learns_with, "mixed"),
      cmocka_unit_test_prestate(a_new_descriptor_learns_with, "cg"),
      cmocka_unit_test_prestate(a_new_descriptor_learns_with, "nystrom"),
      cmocka_unit_test_prestate(a_new_descriptor_learns_with, "local")};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
