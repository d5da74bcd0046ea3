/* The low-rank factor in a checkpoint: a group of datasets for each chunk. */
#include "solve/low_rank.h"

#include <stdio.h>

typedef struct {
  char text[48];
} dataset_name;

static dataset_name name_of(int64_t chunk, const char *what) {
  dataset_name name;
  snprintf(name.text, sizeof name.text, "%ld/%s", (long)chunk, what);
  return name;
}

static bool write_head(kr_context *context, kr_store *store, const void *user) {
  const kr_low_rank *low_rank = user;
  int64_t rows = low_rank->system->rows.count;
  bool ok =
      kr_store_write_whole(context, store, "remaining", KR_FLOAT64, rows, 0, low_rank->remaining) &&
      kr_store_write_whole(context, store, "weights", KR_FLOAT64, rows, 0, low_rank->weights);
  for (int64_t c = 0; ok && c < low_rank->chunk_count; c++) {
    const kr_low_rank_chunk *chunk = &low_rank->chunks[c];
    ok = kr_store_write_whole(context, store, name_of(c, "pivots").text, KR_INT64, chunk->width, 0,
                              chunk->pivots) &&
         kr_store_write_whole(context, store, name_of(c, "corner").text, KR_FLOAT64, chunk->width,
                              chunk->width, chunk->corner) &&
         kr_store_define(context, store, name_of(c, "rows").text, KR_FLOAT64, rows, chunk->width) &&
         kr_store_write_rows(context, store, name_of(c, "rows").text, chunk->rows.first,
                             chunk->rows.local.count, chunk->rows.local.values);
  }
  return ok;
}

void kr_low_rank_offer(const kr_low_rank *low_rank) {
  kr_checkpoint_offer(
      low_rank->system->checkpoint, KR_SAVED_LOW_RANK,
      (kr_offer){
          json_pack("{sI sI sI}", "chunks", (json_int_t)low_rank->chunk_count, "rounds",
                    (json_int_t)low_rank->rounds, "weighed_at", (json_int_t)low_rank->weighed_at),
          write_head, low_rank, 8 * (double)low_rank->size * (double)low_rank->system->rows.count});
}

static bool read_chunk(kr_context *context, kr_store *store, kr_low_rank *low_rank) {
  int64_t c = low_rank->chunk_count, rows = low_rank->system->rows.count, width, unused;
  kr_low_rank_chunk shape = {}, *chunk;
  if (!kr_store_shape(context, store, name_of(c, "pivots").text, &width, &unused))
    return false;
  shape.width = width = kr_min(width, KR_CHUNK_WIDTH);
  if (!kr_store_read_whole(context, store, name_of(c, "pivots").text, KR_INT64, width, 0,
                           shape.pivots))
    return false;
  for (int64_t a = 0; a < width; a++)
    if (shape.pivots[a] < 0 || shape.pivots[a] >= rows || low_rank->remaining[shape.pivots[a]] != 0)
      return kr_fail(context, KR_ERROR_INPUT,
                     "the checkpoint's low-rank factor is damaged; delete checkpoint-head.h5");
  low_rank->size += width;
  return (chunk = kr_low_rank_add_chunk(context, low_rank, &shape)) &&
         kr_store_read_whole(context, store, name_of(c, "corner").text, KR_FLOAT64, width, width,
                             chunk->corner) &&
         kr_store_has_shape(context, store, name_of(c, "rows").text, rows, width) &&
         kr_store_read_rows(context, store, name_of(c, "rows").text, KR_FLOAT64, chunk->rows.first,
                            chunk->rows.local.count, chunk->rows.local.values);
}

bool kr_low_rank_resume(kr_context *context, kr_low_rank *low_rank) {
  int64_t rows = low_rank->system->rows.count;
  kr_store *store;
  json_t *state =
      kr_checkpoint_find(context, low_rank->system->checkpoint, KR_SAVED_LOW_RANK, &store);
  bool ok =
      state &&
      kr_store_read_whole(context, store, "remaining", KR_FLOAT64, rows, 0, low_rank->remaining) &&
      kr_store_read_whole(context, store, "weights", KR_FLOAT64, rows, 0, low_rank->weights);
  if (ok) {
    low_rank->rounds = kr_state_integer(state, "rounds");
    low_rank->weighed_at = kr_state_integer(state, "weighed_at");
  }
  while (ok && low_rank->chunk_count < kr_state_integer(state, "chunks"))
    ok = read_chunk(context, store, low_rank);
  kr_store_close(store);
  json_decref(state);
  return context->status == KR_OK;
}
