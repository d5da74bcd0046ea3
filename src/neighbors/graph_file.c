/* A graph in a store. Its points are the records, so only the links are kept, and those are checked
 * before hnswlib follows them. */
#include "base/comm.h"
#include "data/record.h"
#include "io/store_ragged.h"
#include "neighbors/graph.h"

static int64_t size_of(const kr_graph *self, int64_t shard) {
  return shard < self->shard_count ? self->starts[shard + 1] - self->starts[shard] : 0;
}

static void list_links(kr_context *context, const kr_graph *self, int64_t shard, kr_ragged *links) {
  double line[KR_LONGEST_LINKS];
  for (int64_t i = 0; i < size_of(self, shard) && !context->status; i++) {
    int64_t length = kr_hnsw_links(self->shards[shard], i, line);
    double *record = kr_ragged_append(context, links, length);
    if (record)
      memcpy(record, line, (size_t)length * sizeof *line);
  }
}

bool kr_graph_write(kr_context *context, kr_store *store, const kr_graph *self) {
  json_t *starts = json_array();
  for (int64_t shard = 0; shard <= self->shard_count; shard++)
    json_array_append_new(starts, json_integer(self->starts[shard]));
  json_t *layout = json_pack("{so sI}", "starts", starts, "effort", (json_int_t)self->effort);
  kr_sharded links = {};
  for (int64_t shard = 0; shard < self->shard_count; shard++)
    if (self->shards[shard])
      list_links(context, self, shard, &links.local);
  bool ok = kr_sharded_join(context, &links) &&
            kr_store_write_json(context, store, "graph/layout", layout) &&
            kr_store_write_ragged(context, store, "graph", &links, &links.local);
  json_decref(layout);
  kr_sharded_release(&links);
  return ok;
}

/* Zero unless the record is made of whole lists. */
static int count_levels(const kr_ragged *links, int64_t index) {
  const double *record = kr_record(links, index);
  int64_t length = kr_record_length(links, index), at = 0;
  int levels = 0;
  while (at < length && levels < KR_MOST_LEVELS &&
         kr_is_whole(record[at], 0, (levels ? 1 : 2) * KR_LINKS)) {
    at += 1 + (int64_t)record[at];
    levels++;
  }
  return at == length ? levels : 0;
}

static bool leads_somewhere(const kr_ragged *links, int64_t index) {
  const double *list = kr_record(links, index);
  int levels = count_levels(links, index);
  bool sound = levels > 0;
  for (int level = 0; level < levels; level++, list += 1 + (int64_t)*list)
    for (int64_t i = 1; i <= (int64_t)*list; i++)
      sound = sound && kr_is_whole(list[i], 0, (double)links->count - 1) &&
              (!level || count_levels(links, (int64_t)list[i]) > level);
  return sound;
}

/* Each rank takes one shard, or none. False, with or without a failure, unless all are whole. */
static bool read_shard(kr_context *context, kr_store *store, const kr_sharded *records,
                       int64_t shard, kr_graph *self) {
  int64_t count = size_of(self, shard), first = count ? self->starts[shard] : 0;
  kr_ragged links = {}, fetched = {};
  float *point = kr_allocate(context, self->width, sizeof *point);
  bool sound = true, is_own = first == records->first && count == records->local.count;
  bool ok = kr_store_read_ragged(context, store, "graph", first, count, &links, &sound) &&
            kr_sharded_fetch_run(context, records, first, is_own ? 0 : count, &fetched);
  for (int64_t i = 0; ok && sound && i < count; i++)
    sound = leads_somewhere(&links, i);
  if (ok && sound && count && kr_graph_add_shard(context, self, shard, 0))
    for (int64_t i = 0; i < count && !context->status; i++) {
      kr_graph_point(self, is_own ? &records->local : &fetched, i, point);
      if (!kr_hnsw_restore(self->shards[shard], point, kr_record(&links, i),
                           kr_record_length(&links, i)))
        kr_fail_graph_memory(context);
    }
  kr_free(point);
  kr_ragged_release(&links);
  kr_ragged_release(&fetched);
  return kr_agree(context) && !kr_largest(context, !sound);
}

kr_graph *kr_graph_read(kr_context *context, kr_store *store, const kr_sharded *records,
                        kr_metric metric) {
  json_t *layout = kr_store_read_json(context, store, "graph/layout"),
         *starts = json_object_get(layout, "starts");
  int64_t count = (int64_t)json_array_size(starts) - 1;
  kr_graph *self = count > 0 && kr_store_has_shape(context, store, "graph/ends", records->total, 0)
                       ? kr_graph_start(context, records, metric, count)
                       : nullptr;
  bool ok = self != nullptr;
  for (int64_t shard = 1; ok && shard <= count; shard++)
    ok = (self->starts[shard] = json_integer_value(json_array_get(starts, (size_t)shard))) >=
         self->starts[shard - 1];
  ok = ok && self->starts[count] == records->total &&
       (self->effort = json_integer_value(json_object_get(layout, "effort"))) > 0;
  /* Each rank takes a run of the shards, in turns. */
  int64_t first = kr_share_start(count, context->rank, context->ranks),
          end = kr_share_start(count, context->rank + 1, context->ranks);
  for (int64_t turn = 0; ok && turn < kr_divide_up(count, context->ranks); turn++)
    ok = read_shard(context, store, records, first + turn < end ? first + turn : count, self);
  json_decref(layout);
  if (!ok)
    kr_graph_destroy(self);
  return ok ? self : nullptr;
}
