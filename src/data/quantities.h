/* What the name of a column or array says: which quantity it holds, and from which method. Names
 * only pair labels up; see data/findings.h for what the values decide. Nothing here is collective.
 */
#pragma once

#include "data/data.h"

typedef enum {
  KR_NO_QUANTITY,
  KR_ENERGY,
  KR_FORCES,
  KR_GRADIENT,
  KR_STRESS,
  KR_VIRIAL,
  KR_DIPOLE
} kr_quantity;

/* Whether a name is that of the quantity itself, or of a number that qualifies it. */
typedef enum { KR_VALUE, KR_WEIGHT, KR_UNCERTAINTY, KR_MASK } kr_qualifier;

/* REF_energy, energy_ref and ref.free_energy all are the energy of the method "ref". */
typedef struct {
  kr_quantity quantity;
  kr_qualifier qualifier;
  char method[128]; /* the other words, in lower case and joined */
} kr_parsed_name;

kr_parsed_name kr_parse_name(const char *name);

static inline bool kr_names_quantity(const char *name, kr_quantity quantity) {
  kr_parsed_name parsed = kr_parse_name(name);
  return parsed.quantity == quantity && parsed.qualifier == KR_VALUE;
}

static inline bool kr_is_energy_name(const char *name) {
  return kr_names_quantity(name, KR_ENERGY);
}

bool kr_same_method(const char *one, const char *other);

typedef struct {
  char text[KR_MESSAGE_SIZE];
} kr_long_name;

/* The label with `word` for "energy", as wb97x.forces for wb97x.energy; or empty. */
kr_long_name kr_namesake(const char *label, const char *word);

/* The index of the array of this quantity and the label's method, or -1. */
int64_t kr_own_array(const kr_data *data, const char *label, kr_quantity quantity);

/* Whether an array's name ties it to another of the data's energies than the label. */
bool kr_belongs_elsewhere(const kr_data *data, const char *label, int64_t array);

/* The label's own array, else the one that names no method, else the only one; or -1. Without
 * `may_borrow`, those that belong elsewhere do not count. `label` may be NULL. */
int64_t kr_likeliest_array(const kr_data *data, const char *label, kr_quantity quantity,
                           bool may_borrow);
