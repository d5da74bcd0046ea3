/* Samples that repeat others, exactly or nearly. A model that is judged on the copy of a sample
 * that it knows looks far better than it is. */
#pragma once

#include "model/model.h"

/* Collective. first_copy[i] is the first of the copies of sample i, both in the order of the data.
 */
bool kr_find_copies(kr_context *context, const kr_model *model, int64_t *first_copy);

/* Collective. A random order of the data's samples, with copies together. The first sample stays
 * first, since it sets the order of the atoms; free atoms follow, since they fix the baseline.
 * starts[p] is the first place of the copies of the sample at place p, or -1 for a free atom. */
bool kr_shuffle_samples(kr_context *context, const kr_model *model, const kr_data *data,
                        uint64_t seed, int64_t *order, int64_t *starts);
