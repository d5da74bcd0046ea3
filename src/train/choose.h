/* Choosing the settings that the user left open. */
#ifndef KR_TRAIN_CHOOSE_H
#define KR_TRAIN_CHOOSE_H

#include "study/search.h"

/* Collective. The first choice without validation: what the options give, and for the rest the
 * likeliest, with a sigma or lambda of zero where that is open. */
bool kr_first_choice(kr_context *context, const kr_data *data, const kr_options *options,
                     kr_candidate *choice);

/* Collective. The best choice by validation on growing subsets, whose matrices stay within `bytes`
 * on each rank. Sigma and lambda stay zero if the samples are too few for that. `model` is
 * prepared with the first choice. */
bool kr_choose_settings(kr_context *context, const kr_data *data, const kr_options *options,
                        const kr_model *model, double bytes, kr_candidate *choice);

#endif
