/* Fitting the models that are not exact. */
#ifndef KR_MODEL_APPROXIMATE_H
#define KR_MODEL_APPROXIMATE_H

#include "model/model.h"

/* Collective, as are all. Makes a prepared model of these data a finished one on its centres. */
bool kr_fit_nystrom(kr_context *context, kr_model *model, const kr_data *data,
                    const kr_targets *targets, const kr_system *system, const kr_job *job,
                    int64_t sketch, kr_outcome *outcome);

/* Keeps the labels and, if asked, a graph that reaches the recall. `*measured` is the recall. */
bool kr_fit_local(kr_context *context, kr_model *model, const kr_system *system, int64_t neighbors,
                  bool with_graph, double recall, double *measured);

/* False if the search has given up its graph, which it does not destroy. */
bool kr_tune_or_drop_graph(kr_context *context, const kr_spread *queries, int64_t count,
                           double recall, kr_search *search, double *measured);

/* Builds a graph of the model's records, and tunes it on these queries. Leaves none, and a recall
 * of 1, where exact search is better. */
bool kr_link_records(kr_context *context, const kr_model *model, const kr_spread *queries,
                     int64_t count, double recall, uint64_t seed, kr_search *search,
                     double *measured);

/* The model's records, with one for each sample even if several of its atoms are centres. None on
 * failure. */
kr_rows kr_distinct_samples(kr_context *context, kr_pool *pool, const kr_model *model);

#endif
