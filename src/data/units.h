/* Units of energy and length. */
#pragma once

#include "base/context.h"

/* The static, standard name ("eV", "meV", "hartree", "rydberg", "kcal/mol", "kJ/mol", "cm-1") for a
 * usual spelling, or NULL. */
const char *kr_energy_unit(const char *spelling);

/* The same for an option: NULL stays NULL, and an unknown unit fails with the choices. */
bool kr_energy_unit_option(kr_context *context, const char *spelling, const char **unit);

/* What to multiply by to convert between standard names; 1 if either is NULL. */
double kr_energy_factor(const char *from, const char *to);

/* A length unit in angstrom, or 0 for an unknown spelling. */
double kr_length_unit(const char *spelling);

/* The same for an option: NULL gives 0, and an unknown unit fails with the choices. */
bool kr_length_unit_option(kr_context *context, const char *spelling, double *in_angstrom);

/* The standard name of a result of kr_length_unit, or NULL. */
const char *kr_length_unit_name(double in_angstrom);

/* For a report: what to multiply an energy and a length by to get meV and angstrom. NULL if the
 * energy unit is. */
json_t *kr_field_units(const char *energy_unit, double length_in_angstrom);

#define KR_ENERGY_UNITS "eV, meV, hartree, rydberg, kcal/mol, kJ/mol or cm-1"
#define KR_LENGTH_UNITS "angstrom, bohr, nm or pm"
