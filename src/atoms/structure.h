/* A structure as a record of the operator over atoms.
 *
 * Its rows are its value, then the gradient by its positions, then that by its strain; each part
 * may be absent. A small molecule's gradient is in the internal coordinates of data/rigid.h,
 * unless some of its components are unknown.
 *
 * A bare record is the header below, each atom's type, and the positions. A whole one goes on with
 * each atom's point and, if it has Cartesian rows, bits that tell which atoms see which. */
#pragma once

#include "atoms/descriptor.h"
#include "data/rigid.h"
#include "interface/model.h"

/* Places in a record, after the two counts of interface/model.h. */
enum {
  KR_STRAIN_ROWS = KR_AFTER_ROW_COUNTS,
  KR_ATOM_COUNT,
  KR_PERIODIC,
  KR_CELL,
  KR_STRUCTURE_HEADER = KR_CELL + 9
};

/* A structure's degrees of freedom (dofs) are three for each atom, then six strains: xx, yy, zz,
 * yz, xz and xy, the last three times the root of 2, so that a rotation keeps their norm. A strain
 * row is divided by the root of the number of atoms, with which its noise grows. */
enum { KR_STRAINS = 6 };
/* Internal coordinates save a larger molecule less than dense rows cost it. */
enum { KR_MOST_INTERNAL_ATOMS = 32, KR_BITS = 32 /* in each double */ };
enum { KR_REFLECTIONS_SIZE = KR_RIGID_MOTIONS * 3 * KR_MOST_INTERNAL_ATOMS };

typedef struct {
  kr_sample sample; /* the atom count, the positions and the cell */
  const double *types;
  int64_t value_rows, force_rows, strain_rows;
  const double *points;
} kr_structure;

kr_structure kr_structure_view(const double *record);

static inline int64_t kr_bare_length(int64_t atoms) {
  return KR_STRUCTURE_HEADER + 4 * atoms;
}

static inline int64_t kr_dof_count(int64_t atoms) {
  return 3 * atoms + KR_STRAINS;
}

static inline int64_t kr_gradient_rows(const kr_structure *self) {
  return self->force_rows + self->strain_rows;
}

static inline bool kr_has_cartesian_rows(const kr_structure *self) {
  return self->force_rows == 3 * self->sample.atom_count;
}

/* Fills a bare record. The sample has only elements that the settings know. */
void kr_structure_write(const kr_atom_settings *settings, const kr_sample *sample, bool value,
                        bool forces, bool strain, double *record);

/* Whether a bare record from a file is one that kr_structure_write could have made. */
bool kr_structure_is_sound(const kr_atom_settings *settings, const double *record, int64_t length);

/* At least 1. */
int64_t kr_most_atoms(const kr_ragged *records);

/* How often to count each of this rank's structures in a draw of atoms, so that a rare element and
 * its neighbours are not missed. Collective; NULL on failure. */
int64_t *kr_draw_weights(kr_context *context, kr_pool *pool, const kr_sharded *structures);

/* Between the force and strain rows, and all the degrees of freedom. The second destroys `dofs`. */
void kr_rows_to_dofs(const kr_structure *self, const double *rows, double *dofs);
void kr_dofs_to_rows(const kr_structure *self, double *dofs, double *rows);

/* Between a 3 x 3 tensor, which is made symmetric, and its six strains. */
void kr_tensor_to_strains(const double *tensor, double *strains);
void kr_strains_to_tensor(const double *strains, double *tensor);
