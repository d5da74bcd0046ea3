/* The one system that a surface describes: its atoms in the model's order, their symmetry, and how
 * to bring a structure into that order. */
#pragma once

#include "data/composition.h"
#include "molecule/group.h"

/* Starts as `{}`. */
typedef struct {
  int64_t atoms;
  double numbers[KR_MOST_ATOMS];
  kr_permutations group;
  uint8_t *bonds; /* those of the training structures; NULL if they do not tell the atoms apart */
  bool changes_bonds; /* in training, single bonds break and form, as in proton transfer */
  bool rearranges;    /* some training structures have the bonds of another molecule */
  bool exchanges_all; /* the group has every exchange of like atoms */
  bool covers_bonds;  /* the group has every automorphism of the bonds */
  bool is_in_doubt;   /* like atoms change places in ways that the group may lack; not stored */
} kr_molecule;

/* Collective. From the first structure; `symmetry` is "auto", "none" or a file. */
bool kr_molecule_find(kr_context *context, const kr_data *data, const char *symmetry,
                      kr_molecule *self);
void kr_molecule_release(kr_molecule *self);

/* The model's atom i is the structure's order[i]. Fails locally, with the cause, unless that is
 * certain up to the group. */
bool kr_molecule_match(kr_context *context, const kr_molecule *self, const kr_data *data,
                       const kr_sample *sample, int32_t *order);

/* Three numbers for each atom, into the model's order. */
static inline void kr_reorder(int64_t atoms, const int32_t *order, const double *from, double *to) {
  for (int64_t i = 0; i < 3 * atoms; i++)
    to[i] = from[3L * order[i / 3] + i % 3];
}

json_t *kr_molecule_to_json(const kr_molecule *self);
/* False if the description is damaged. */
bool kr_molecule_from_json(kr_context *context, json_t *json, kr_molecule *self);
