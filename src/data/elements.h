/* The periodic table. */
#pragma once

#include <stddef.h>

enum { KR_LAST_ELEMENT = 118 };

const char *kr_element_symbol(int number);

/* The atomic number for a symbol in any letter case, or 0. */
int kr_element_number(const char *symbol, size_t length);

/* In dalton and in angstrom. */
double kr_element_mass(int number);
double kr_element_covalent_radius(int number);
