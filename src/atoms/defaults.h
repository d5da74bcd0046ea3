/* Whether to describe structures by their atoms, and how. */
#pragma once

#include "atoms/descriptor.h"
#include "interface/kind.h"

enum { KR_MOST_VARIANTS = 3 };

/* Collective. Whether a sum over atoms is the choice for data whose representation is open. Unless
 * `for_molecules`, only where nothing else can describe them. */
bool kr_suits_atoms(kr_context *context, const kr_data *data, const kr_spec *spec,
                    bool for_molecules);

/* Collective. Completes an atomic descriptor's name by the options and the data. Returns how many
 * names there are to try. */
int kr_name_atoms(kr_context *context, const kr_data *data, const kr_spec *spec, const char *given,
                  char names[KR_MOST_VARIANTS][KR_LONGEST_NAME]);

kr_radial kr_kernel_for_atoms(const kr_data *data, const kr_spec *spec);

/* Whether the options, the labels and the elements allow a sum over atoms. */
bool kr_allows_atoms(kr_context *context, const kr_data *data, const kr_spec *spec);
