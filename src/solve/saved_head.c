/* The head in a checkpoint: a group of datasets for each chunk. */
#include "solve/head.h"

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
  const kr_head *head = user;
  int64_t rows = head->system->rows.count;
  bool ok =
      kr_store_write_whole(context, store, "remaining", KR_FLOAT64, rows, 0, head->remaining) &&
      kr_store_write_whole(context, store, "weights", KR_FLOAT64, rows, 0, head->weights);
  for (int64_t c = 0; ok && c < head->chunk_count; c++) {
    const kr_head_chunk *chunk = &head->chunks[c];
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

void kr_head_offer(const kr_head *head) {
  kr_checkpoint_offer(
      head->system->checkpoint, KR_SAVED_HEAD,
      (kr_offer){json_pack("{sI sI sI}", "chunks", (json_int_t)head->chunk_count, "rounds",
                           (json_int_t)head->rounds, "weighed_at", (json_int_t)head->weighed_at),
                 write_head, head, 8 * (double)head->size * (double)head->system->rows.count});
}

static bool read_chunk(kr_context *context, kr_store *store, kr_head *head) {
  int64_t c = head->chunk_count, rows = head->system->rows.count, width, unused;
  kr_head_chunk shape = {}, *chunk;
  if (!kr_store_shape(context, store, name_of(c, "pivots").text, &width, &unused))
    return false;
  shape.width = width = kr_min(width, KR_CHUNK_WIDTH);
  if (!kr_store_read_whole(context, store, name_of(c, "pivots").text, KR_INT64, width, 0,
                           shape.pivots))
    return false;
  for (int64_t a = 0; a < width; a++)
    if (shape.pivots[a] < 0 || shape.pivots[a] >= rows || head->remaining[shape.pivots[a]] != 0)
      return kr_fail(context, KR_ERROR_INPUT,
                     "the checkpoint's head is damaged; delete checkpoint-head.h5");
  head->size += width;
  return (chunk = kr_head_add_chunk(context, head, &shape)) &&
         kr_store_read_whole(context, store, name_of(c, "corner").text, KR_FLOAT64, width, width,
                             chunk->corner) &&
         kr_store_has_shape(context, store, name_of(c, "rows").text, rows, width) &&
         kr_store_read_rows(context, store, name_of(c, "rows").text, KR_FLOAT64, chunk->rows.first,
                            chunk->rows.local.count, chunk->rows.local.values);
}

bool kr_head_resume(kr_context *context, kr_head *head) {
  int64_t rows = head->system->rows.count;
  kr_store *store;
  json_t *state = kr_checkpoint_find(context, head->system->checkpoint, KR_SAVED_HEAD, &store);
  bool ok =
      state &&
      kr_store_read_whole(context, store, "remaining", KR_FLOAT64, rows, 0, head->remaining) &&
      kr_store_read_whole(context, store, "weights", KR_FLOAT64, rows, 0, head->weights);
  if (ok) {
    head->rounds = kr_state_integer(state, "rounds");
    head->weighed_at = kr_state_integer(state, "weighed_at");
  }
  while (ok && head->chunk_count < kr_state_integer(state, "chunks"))
    ok = read_chunk(context, store, head);
  kr_store_close(store);
  json_decref(state);
  return context->status == KR_OK;
}
