#include "atoms/fchl19.h"

#include <math.h>

static bool configure(kr_context *context, kr_atom_settings *self) {
  kr_fchl19 *own = (kr_fchl19 *)self->own;
  if (own->eta3 * own->acut * own->acut > 1000) /* the radial terms would overflow */
    return kr_fail(context, KR_ERROR_ARGUMENT, "fchl19 needs eta3 x acut^2 to be at most 1000");
  for (int l = 0; l < (int)own->nrs2; l++) {
    double centre = own->rcut * (l + 1) / own->nrs2;
    own->log_centres[l] = log(centre);
    own->inverse_centres[l] = 1 / centre;
  }
  for (int l = 0; l < (int)own->nrs3; l++)
    own->centres[l] = own->acut * (l + 1) / own->nrs3;
  for (int h = 0; h < (int)own->nfourier; h++)
    own->amplitudes[h] = 2 * exp(-pow(own->zeta * (2 * h + 1), 2) / 2) * sqrt(own->eta3 / M_PI) *
                         own->three_body_weight;
  self->cutoff = fmax(own->rcut, own->acut);
  self->width = kr_three_body_at(self, self->types - 1, self->types - 1) + kr_three_body_size(self);
  self->scratch =
      KR_MOST_NEIGHBORS * (4 + 2 * kr_round_up((int64_t)own->nrs3, 8) + 8 * (int64_t)own->nfourier);
  self->describe = kr_fchl19_loops_for(kr_simd_level())->describe;
  self->project = kr_fchl19_loops_for(kr_simd_level())->project;
  return self->width <= KR_MOST_ATOM_FEATURES ||
         kr_fail(context, KR_ERROR_ARGUMENT,
                 "fchl19 would give each atom %ld features, of at most %d; lower nrs3 or nfourier",
                 (long)self->width, KR_MOST_ATOM_FEATURES);
}

/* In the published order, the angular terms alternate. */
static int64_t published_place(const kr_atom_settings *self, int64_t feature) {
  int64_t past = feature - kr_three_body_at(self, 0, 0), within = past % kr_three_body_size(self);
  int64_t radial = (int64_t)kr_fchl19_of(self)->nrs3,
          angular = 2 * (int64_t)kr_fchl19_of(self)->nfourier;
  return past < 0 ? feature : feature - within + within % radial * angular + within / radial;
}

/* The first two sets of defaults are the published ones, up to the three-body weight. */
const kr_atomic_descriptor kr_fchl19_descriptor = {
    .name = "fchl19",
    .settings = {{KR_SETTING(kr_fchl19, nrs2), {22, 24, 24, 22}, 1, KR_MOST_RADIAL, true},
                 {KR_SETTING(kr_fchl19, nrs3), {17, 20, 16, 17}, 1, KR_MOST_RADIAL, true},
                 {KR_SETTING(kr_fchl19, nfourier), {1, 1, 3, 1}, 1, KR_MOST_HARMONICS, true},
                 {KR_SETTING(kr_fchl19, eta2), {0.41, 0.32, 0.8, 0.25}, 1e-3, 100, false},
                 {KR_SETTING(kr_fchl19, eta3), {0.97, 2.7, 4, 3}, 1e-3, 100, false},
                 {KR_SETTING(kr_fchl19, zeta), {M_PI, M_PI, 0.3, M_PI}, 0, 10, false},
                 {KR_SETTING(kr_fchl19, rcut), {8, 8, 5.2, 6}, 1, 20, false},
                 {KR_SETTING(kr_fchl19, acut), {8, 8, 5.2, 6}, 1, 20, false},
                 {KR_SETTING(kr_fchl19, two_body_decay), {2.4, 1.8, 1.8, 2.4}, 0, 10, false},
                 {KR_SETTING(kr_fchl19, three_body_decay), {2.4, 0.57, 0.3, 2.4}, 0, 10, false},
                 {KR_SETTING(kr_fchl19, three_body_weight), {45.8, 13.4, 0.12, 200}, 0, 1e6, false},
                 {KR_SETTING(kr_fchl19, smoothing), {0, 0, 0.3, 0}, 0, 1, false}},
    .tolerances = {1e-3, 2e-4, 3e-3, 3e-3},
    .cutoffs = {"rcut", "acut"},
    .configure = configure,
    .published_place = published_place};
