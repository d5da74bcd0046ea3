/* Samples in memory, as they were read: one record each, in input order, dealt over the ranks. */
#pragma once

#include "data/composition.h"

struct kr_data {
  kr_schema schema;
  kr_sharded samples;
  kr_composition composition; /* empty without structures */
};

/* Collective. Data without samples or columns, in the units that the options state, if any. Until
 * kr_data_finish, an unknown length unit is 0. NULL on failure. */
kr_data *kr_data_start(kr_context *context, const char *source, const kr_options *options);

/* Collective. Numbers the samples, converts their lengths to angstrom unless `in_angstrom` says
 * that they are, and learns the kinds of the columns. Destroys the data if any rank has failed. */
bool kr_data_finish(kr_context *context, kr_data **data, bool in_angstrom);

/* Adds a sample to this rank's, unless it breaks a promise of kr_sample. */
bool kr_data_append(kr_context *context, kr_data *data, const kr_sample *sample);

/* Sample `index` of this rank. */
kr_sample kr_data_sample(const kr_data *data, int64_t index);

/* A number that is equal for samples of one formula, and almost surely differs otherwise. */
double kr_formula_key(const kr_sample *sample);

/* Fails locally with "PATH, line N: " and the text. */
bool kr_fail_at(kr_context *context, const kr_data *data, const kr_sample *sample,
                const char *format, ...) KR_PRINTF(4);

/* The same for two faults that every representation of structures refuses. */
bool kr_fail_new_element(kr_context *context, const kr_data *data, const kr_sample *sample,
                         int number);
bool kr_fail_coincident(kr_context *context, const kr_data *data, const kr_sample *sample,
                        int64_t atom, int64_t other);

/* Collective. The samples order[0], order[1], ... in even shares. Every rank passes that list;
 * NULL stands for 0, 1, 2, ... */
bool kr_data_select(kr_context *context, const kr_data *data, const int64_t *order, int64_t count,
                    kr_data **selection);

/* Collective. As kr_data_select, but each rank gets them all, for use in kr_context_alone. */
bool kr_data_replicate(kr_context *context, const kr_data *data, const int64_t *order,
                       int64_t count, kr_data **copy);

/* Collective. As kr_data_select, but each team of base/team.h gets them all. */
bool kr_data_deal(kr_context *context, const kr_data *data, const int64_t *order, int64_t count,
                  kr_context *team, kr_data **copy);

/* Collective. For all samples, on every rank: the atoms before each, and the total. NULL on
 * failure. */
int64_t *kr_data_atom_starts(kr_context *context, kr_pool *pool, const kr_data *data);

/* Collective. A hash of the samples and their order, the same on any number of ranks. */
int64_t kr_data_fingerprint(const kr_context *context, const kr_data *data);

/* Collective. Samples, elements, atoms, features, columns and units, for `info`. NULL on failure.
 */
json_t *kr_data_describe(kr_context *context, const kr_data *data, const kr_options *options);
