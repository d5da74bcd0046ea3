#include "model/graph_search.h"

#include <math.h>

bool kr_tune_or_drop_graph(kr_context *context, const kr_sharded *queries, int64_t count,
                           double recall, kr_search *search, double *measured) {
  double reached = kr_tune_search(context, *search, queries, count, recall);
  if (isnan(reached) && !context->status)
    kr_note(context, "searching exactly, since the graph does not reach a recall of %g", recall);
  search->graph = isnan(reached) ? nullptr : search->graph;
  *measured = isnan(reached) ? 1 : reached;
  return search->graph != nullptr;
}

bool kr_link_records(kr_context *context, const kr_model *model, const kr_sharded *queries,
                     int64_t count, double recall, uint64_t seed, kr_search *search,
                     double *measured) {
  *measured = 1;
  if (model->encoder.maps.count > 1) {
    kr_note(context,
            "searching exactly, since a graph knows no symmetry; --symmetry none allows one");
    return true;
  }
  kr_graph *graph = search->graph =
      kr_graph_build(context, &model->records, model->encoder.metric, seed);
  if (graph && !kr_tune_or_drop_graph(context, queries, count, recall, search, measured))
    kr_graph_destroy(graph);
  return context->status == KR_OK;
}
