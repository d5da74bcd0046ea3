/* A repulsive core between atoms that are closer than any in the training data: the screened
 * Coulomb energy of Ziegler, Biersack and Littmark, switched on smoothly. */
#pragma once

#include "atoms/descriptor.h"

/* `{}` is no core. */
typedef struct {
  double onsets[KR_MOST_TYPES][KR_MOST_TYPES]; /* in angstrom */
} kr_core;

/* Collective. Checks the structures, and finds their shortest distances. */
bool kr_core_fit(kr_context *context, const kr_atom_settings *settings, const kr_data *data,
                 kr_core *self);

json_t *kr_core_to_json(const kr_core *self, int types);
bool kr_core_from_json(const json_t *json, int types, kr_core *self);

/* The energy of a pair in eV, and its derivative by the distance. */
double kr_core_energy(const kr_core *self, const kr_atom_settings *settings, int type, int other,
                      double distance, double *slope);
