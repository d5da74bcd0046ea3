#include "atoms/core.h"

#include "base/comm.h"
#include "base/memory.h"

#include <math.h>

/* The core is whole below this share of its onset. */
constexpr double WHOLE_BELOW = 0.7;
constexpr double COULOMB_CONSTANT = 14.399645; /* eV angstrom */
constexpr double SCREENING_LENGTH = 0.46850;   /* angstrom */

bool kr_core_fit(kr_context *context, const kr_atom_settings *settings, const kr_data *data,
                 kr_core *self) {
  enum { PAIRS = KR_MOST_TYPES * KR_MOST_TYPES };
  double *all = (double *)self->onsets, negated[PAIRS];
  for (int i = 0; i < PAIRS; i++)
    all[i] = INFINITY;
  for (int64_t i = 0; i < data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    kr_check_atoms(context, settings, data, &sample, self->onsets);
  }
  for (int i = 0; i < PAIRS; i++)
    negated[i] = -all[i];
  kr_maximize(context, negated, PAIRS);
  /* Atoms that never came close may still bond. */
  for (int a = 0; a < settings->types; a++)
    for (int b = 0; b < settings->types; b++)
      self->onsets[a][b] =
          fmin(fmin(-fmax(negated[a * KR_MOST_TYPES + b], negated[b * KR_MOST_TYPES + a]),
                    settings->cutoff),
               kr_element_covalent_radius(settings->numbers[a]) +
                   kr_element_covalent_radius(settings->numbers[b]));
  return kr_agree(context);
}

json_t *kr_core_to_json(const kr_core *self, int types) {
  json_t *onsets = json_array();
  for (int i = 0; i < types * types; i++)
    json_array_append_new(onsets, json_real(self->onsets[i / types][i % types]));
  return onsets;
}

bool kr_core_from_json(const json_t *json, int types, kr_core *self) {
  for (int i = 0; i < types * types; i++)
    self->onsets[i / types][i % types] = json_number_value(json_array_get(json, (size_t)i));
  return json_array_size(json) == (size_t)types * (size_t)types;
}

double kr_core_energy(const kr_core *self, const kr_atom_settings *settings, int type, int other,
                      double distance, double *slope) {
  static const double shares[] = {0.18175, 0.50986, 0.28022, 0.02817},
                      rates[] = {3.19980, 0.94229, 0.40290, 0.20162};
  double onset = self->onsets[type][other], energy = *slope = 0;
  if (distance >= onset)
    return 0;
  double a = settings->numbers[type], b = settings->numbers[other];
  double screening = (pow(a, 0.23) + pow(b, 0.23)) / SCREENING_LENGTH;
  for (int i = 0; i < KR_COUNT(shares); i++) {
    double term =
        COULOMB_CONSTANT * a * b / distance * shares[i] * exp(-rates[i] * screening * distance);
    energy += term;
    *slope -= term * (rates[i] * screening + 1 / distance);
  }
  double span = (1 - WHOLE_BELOW) * onset, t = fmin((onset - distance) / span, 1);
  double share = t * t * t * (10 - t * (15 - 6 * t));
  *slope = share * *slope - energy * 30 * t * t * (1 - t) * (1 - t) / span;
  return share * energy;
}
