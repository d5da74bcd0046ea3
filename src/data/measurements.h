/* A sample's labels, forces and virial, less what is no measurement: placeholders, the forces on
 * frozen atoms, and what the file gives no weight. Local, unless it says otherwise. */
#pragma once

#include "data/quantities.h"

/* Outliers are scored, but not fitted. */
typedef enum { KR_TO_SCORE, KR_TO_FIT } kr_purpose;

/* Voigt's number, from 0, of entry k of a symmetric 3 x 3 tensor. */
static inline int kr_voigt_index(int k) {
  return k % 4 == 0 ? k / 4 : 6 - k / 3 - k % 3;
}

/* The weight that the file gives a quantity of this sample; 1 as a rule. */
double kr_stated_weight(const kr_data *data, const kr_sample *sample, kr_quantity quantity);

/* That of a label, or zero if its value is no measurement. */
double kr_label_weight(const kr_data *data, const kr_sample *sample, int64_t column,
                       kr_purpose purpose);

/* Collective. The same for all samples, on every rank. */
void kr_label_weights(const kr_context *context, const kr_data *data, const char *label,
                      kr_purpose purpose, double *weights);

/* Fills the forces, times `scale` and per angstrom, with NaN for each unknown component. Returns
 * their weight: zero if none is known, and after a failure. */
double kr_read_forces(kr_context *context, const kr_data *data, const kr_sample *sample,
                      double scale, kr_purpose purpose, double *forces);

/* The same for the 3 x 3 virial, from that or from the stress. Only a periodic structure has one.
 */
double kr_read_virial(kr_context *context, const kr_data *data, const kr_sample *sample,
                      kr_purpose purpose, double *virial);

/* In the cube of the data's length unit; zero unless the structure is periodic. */
double kr_sample_volume(const kr_data *data, const kr_sample *sample);

static inline bool kr_is_free_atom(const kr_sample *sample) {
  return sample->atom_count == 1 && !sample->periodic;
}

/* Collective. Warns of what a fit to these will leave out. */
bool kr_warn_of_omissions(kr_context *context, const kr_data *data, const json_t *labels,
                          bool forces, bool virial);
