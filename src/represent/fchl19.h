/* The settings of FCHL19 (Christensen et al., arXiv:1909.01946), which describes each atom by its
 * neighbours. kernel/simd/fchl19.h has the formulas.
 *
 * An atom's features are a two-body block for each element, then a three-body block for each pair
 * of elements. Such a block has a run of radial terms for each of its cosines and sines. */
#ifndef KR_REPRESENT_FCHL19_H
#define KR_REPRESENT_FCHL19_H

#include "represent/composition.h"
#include "represent/neighbor_list.h"

/* The features grow with the square of the elements. */
enum {
  KR_MOST_KINDS = 20,
  KR_MOST_RADIAL = 64,
  KR_MOST_HARMONICS = 4,
  KR_MOST_ATOM_FEATURES = 10000
};

/* Plain data. The first members are the settings of docs/atoms.md, by the names there. */
typedef struct {
  double nrs2, nrs3, nfourier, eta2, eta3, zeta, rcut, acut;
  double two_body_decay, three_body_decay, three_body_weight, smoothing, tolerance;
  double mean; /* 1 if a structure's value is the mean over its atoms, 0 for the sum */
  int kinds;
  int numbers[KR_MOST_KINDS];          /* of the elements, ascending */
  int8_t kind_of[KR_LAST_ELEMENT + 1]; /* -1 for the others */
} kr_fchl19;

bool kr_names_fchl19(const char *representation);

/* From a name such as "fchl19:energy:rcut=5", for these elements. The two flags give what the name
 * leaves open: the published set, and the mean or the sum. Fails locally. */
bool kr_fchl19_parse(kr_context *context, const char *name, bool for_forces, bool mean,
                     const kr_composition *composition, kr_fchl19 *self);

/* A name that leaves nothing open, as a JSON string. */
json_t *kr_fchl19_full_name(const kr_fchl19 *self);

double kr_fchl19_cutoff(const kr_fchl19 *self);

static inline int64_t kr_three_body_size(const kr_fchl19 *self) {
  return 2 * (int64_t)self->nfourier * (int64_t)self->nrs3;
}

/* Where the block of two kinds starts. */
static inline int64_t kr_three_body_at(const kr_fchl19 *self, int a, int b) {
  int64_t low = a < b ? a : b, high = a + b - low;
  return self->kinds * (int64_t)self->nrs2 +
         (low * self->kinds - low * (low + 1) / 2 + high) * kr_three_body_size(self);
}

static inline int64_t kr_fchl19_width(const kr_fchl19 *self) {
  return kr_three_body_at(self, self->kinds - 1, self->kinds - 1) + kr_three_body_size(self);
}

/* The place of a feature in the published order, where the angular terms alternate. */
int64_t kr_fchl19_published_place(const kr_fchl19 *self, int64_t feature);

/* Fails locally, naming the cause, unless every atom can be described. Unless `shortest` is NULL,
 * lowers it to the least distance between each two kinds. */
bool kr_fchl19_check(kr_context *context, const kr_fchl19 *self, const kr_data *data,
                     const kr_sample *sample, double shortest[KR_MOST_KINDS][KR_MOST_KINDS]);

/* Whether the sample is one atom without neighbours. */
bool kr_is_isolated_atom(const kr_fchl19 *self, const kr_sample *sample);

#endif
