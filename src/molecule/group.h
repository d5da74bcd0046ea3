/* Groups of exchanges of like atoms. A kernel averaged over a mere set of permutations is not
 * positive definite, so these are always closed. The identity comes first. */
#pragma once

#include "molecule/graph.h"

/* Each permutation costs as much as the kernel itself. */
enum { KR_LARGEST_CHOSEN_GROUP = 128, KR_LARGEST_GROUP = 1024 };

bool kr_group_has(const kr_permutations *group, const int32_t *images);

/* Replaces generators by the group that they generate. False after a local failure. */
bool kr_close_group(kr_context *context, kr_permutations *permutations);

/* The automorphisms of a graph or, if they are too many, those that also leave some atoms in place,
 * which is a subgroup. Local. */
bool kr_graph_group(kr_context *context, int64_t atoms, const double *numbers, const uint8_t *bonds,
                    kr_permutations *group);

/* Joins the automorphisms of a graph to the group. False, with the group as it was, if that would
 * make it too large; and after a local failure. */
bool kr_extend_group(kr_context *context, const double *numbers, const uint8_t *bonds,
                     kr_permutations *group);

/* Collective. The group that a text file generates: a permutation on each line, from 0 or from 1.
 */
bool kr_read_group(kr_context *context, const char *path, int64_t atoms, const double *numbers,
                   kr_permutations *group);

json_t *kr_group_to_json(const kr_permutations *group);
/* False unless each entry, counted from 0, permutes like atoms. */
bool kr_group_from_json(kr_context *context, const json_t *json, int64_t atoms,
                        const double *numbers, kr_permutations *group);
