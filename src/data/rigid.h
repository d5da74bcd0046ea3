/* Internal coordinates: an orthonormal basis of the displacements of a molecule whose first vectors
 * are its rigid motions. Forces have no part along those. */
#pragma once

#include <stdint.h>

enum { KR_RIGID_MOTIONS = 6 };

/* The basis, as up to KR_RIGID_MOTIONS reflections of 3 x atoms numbers each. Returns the number of
 * rigid motions: 6, or 5 for a linear shape, or 3 for one atom. `weights`, unless NULL, multiply
 * the coordinates, as the roots of the masses do for vibrations. */
int kr_rigid_reflections(int64_t atoms, const double *positions, const double *weights,
                         double *reflections);

/* In place, between Cartesian components and those in that basis. */
void kr_to_internal(int64_t atoms, int rigid, const double *reflections, double *vector);
void kr_to_cartesian(int64_t atoms, int rigid, const double *reflections, double *vector);
