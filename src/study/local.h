/* Small problems on the training samples nearest to each query. */
#ifndef KR_STUDY_LOCAL_H
#define KR_STUDY_LOCAL_H

#include "model/model.h"

enum { KR_LOCAL_NEIGHBORS = 64 };

/* Collective. For all of `queries`, on every rank: the variance of its value, given the values of
 * the nearest among `known`. That list of the model's samples ascends. */
bool kr_local_variances(kr_context *context, const kr_model *model, kr_rows known, kr_rows queries,
                        double *variances);

#endif
