/* Charge, spin and the like. A model sees only the atoms, so one formula must have one state. */
#pragma once

#include "data/data.h"

/* Whether a key of structures names their state. */
bool kr_is_state_name(const char *name);

/* Collective, as are both. For each key of a state, the list of its values. Fails, with NULL, if a
 * formula comes in two states. Keys that are labels, baselines or ignored do not count. */
json_t *kr_list_states(kr_context *context, const kr_data *data, const json_t *labels,
                       const kr_options *options);

/* Fails if a sample has a state that is not among these, which may be NULL. */
bool kr_check_states(kr_context *context, const kr_data *data, const json_t *states);
