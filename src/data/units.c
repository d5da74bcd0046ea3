#include "data/units.h"

#include <strings.h>

/* The first spelling is the standard name. Sizes are from CODATA 2018; a calorie is 4.184 J. */
typedef struct {
  double size;
  const char *spellings[8];
} known_unit;

static const known_unit in_electronvolt[] = {
    {1, {"eV", "electronvolt"}},
    {1e-3, {"meV"}},
    {27.211386245988, {"hartree", "hartrees", "Ha", "Eh", "E_h", "au", "a.u."}},
    {27.211386245988 / 2, {"rydberg", "Ry"}},
    {4.184 / 96.48533212331002, {"kcal/mol", "kcal", "kcalmol", "kcal_mol", "kcal mol-1"}},
    {1 / 96.48533212331002, {"kJ/mol", "kJ", "kJmol", "kJ_mol", "kJ mol-1"}},
    {1.2398419843320026e-4, {"cm-1", "cm^-1", "1/cm", "wavenumber"}},
    {0, {nullptr}}};

static const known_unit lengths[] = {
    {1, {"angstrom", "angstroms", "angstroem", "Ang", "A", "AA", "\u00c5"}},
    {0.529177210903, {"bohr", "bohrs", "a0", "au", "a.u."}},
    {10, {"nm", "nanometer", "nanometre"}},
    {0.01, {"pm", "picometer", "picometre"}},
    {0, {nullptr}}};

/* The last, empty row if there is no such unit. */
static const known_unit *find(const known_unit *unit, const char *spelling) {
  for (; unit->size; unit++)
    for (int i = 0; spelling && unit->spellings[i]; i++)
      if (strcasecmp(spelling, unit->spellings[i]) == 0)
        return unit;
  return unit;
}

const char *kr_energy_unit(const char *spelling) {
  return find(in_electronvolt, spelling)->spellings[0];
}

bool kr_energy_unit_option(kr_context *context, const char *spelling, const char **unit) {
  *unit = kr_energy_unit(spelling);
  return *unit || !spelling ||
         kr_fail(context, KR_ERROR_ARGUMENT, "unknown energy unit '%s': use " KR_ENERGY_UNITS,
                 spelling);
}

double kr_energy_factor(const char *from, const char *to) {
  return from && to ? find(in_electronvolt, from)->size / find(in_electronvolt, to)->size : 1;
}

double kr_length_unit(const char *spelling) {
  return find(lengths, spelling)->size;
}

bool kr_length_unit_option(kr_context *context, const char *spelling, double *in_angstrom) {
  *in_angstrom = kr_length_unit(spelling);
  return *in_angstrom || !spelling ||
         kr_fail(context, KR_ERROR_ARGUMENT, "unknown length unit '%s': use " KR_LENGTH_UNITS,
                 spelling);
}

const char *kr_length_unit_name(double in_angstrom) {
  const known_unit *unit = lengths;
  while (unit->size && unit->size != in_angstrom)
    unit++;
  return unit->spellings[0];
}

json_t *kr_field_units(const char *energy_unit, double length_in_angstrom) {
  return energy_unit ? json_pack("{ss ss sf sf}", "energy", energy_unit, "length",
                                 kr_length_unit_name(length_in_angstrom), "mev",
                                 kr_energy_factor(energy_unit, kr_energy_unit("meV")), "angstrom",
                                 length_in_angstrom)
                     : nullptr;
}
