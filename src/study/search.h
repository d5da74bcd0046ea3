/* Finding sigma and lambda for one representation and kernel, by the error on held-out samples. */
#ifndef KR_STUDY_SEARCH_H
#define KR_STUDY_SEARCH_H

#include "model/model.h"

/* Rounding in a large factorisation breaks down what is much below this. */
#define KR_LEAST_LAMBDA 1e-10

typedef struct {
  kr_settings settings; /* a sigma or lambda of zero has no first guess yet */
  bool free_sigma, free_lambda;
  double error; /* relative to the spread of the labels; infinite if no fit succeeded */
} kr_candidate;

/* Collective. Moves the candidate downhill, fitting to the first `fitted` samples of the data and
 * judging on the others. */
bool kr_search(kr_context *context, const kr_data *data, int64_t fitted, const kr_options *options,
               const json_t *labels, kr_candidate *candidate);

/* Collective. The median distance between some of the model's samples, or 1 if they are all equal.
 */
bool kr_typical_distance(kr_context *context, const kr_model *model, double *distance);

#endif
