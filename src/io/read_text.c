/* Text files: rank 0 parses, and deals chunks to the ranks in turn. */
#include "base/comm.h"
#include "base/memory.h"
#include "data/record.h"
#include "data/schema.h"
#include "io/formats.h"
#include "io/parser.h"

enum { CHUNK_VALUES = 1 << 17 };

typedef struct {
  kr_lines lines;
  const kr_parser *parser;
  void *state;
  int64_t wanted; /* more samples; 0 at the end, and on the other ranks */
} source;

static void open_source(kr_context *context, kr_schema *schema, int64_t limit, source *self) {
  static const char *const xyz[] = {".xyz", ".extxyz", ".xyz.gz", ".extxyz.gz", nullptr};
  if (!kr_lines_open(context, schema, &self->lines))
    return;
  bool is_xyz = kr_has_extension(schema->source, xyz) || kr_looks_like_xyz(&self->lines);
  self->parser = is_xyz ? &kr_xyz_parser : &kr_csv_parser;
  self->state = kr_allocate(context, 1, self->parser->state_size);
  if (self->state && self->parser->start(self->state, &self->lines))
    self->wanted = limit;
}

static void close_source(source *self) {
  if (self->state)
    self->parser->release(self->state);
  kr_free(self->state);
  kr_lines_close(&self->lines);
}

static void parse_chunk(source *self, int64_t values, kr_ragged *records) {
  records->count = 0;
  while (self->wanted && (!records->count || records->offsets[records->count] < values))
    self->wanted = self->parser->next(self->state, records) ? self->wanted - 1 : 0;
}

/* Collective. Appends all the records of a chunk to those of rank `taker`. */
static bool hand_over(kr_context *context, const kr_sharded *chunk, int taker, kr_ragged *records) {
  int64_t count = context->rank == taker ? chunk->total : 0;
  kr_ragged fetched = {};
  if (kr_sharded_fetch_run(context, chunk, 0, count, &fetched))
    for (int64_t i = 0; i < count && context->status == KR_OK; i++) {
      int64_t length = kr_record_length(&fetched, i);
      double *record = kr_ragged_append(context, records, length);
      if (record)
        memcpy(record, kr_record(&fetched, i), (size_t)length * sizeof *record);
    }
  kr_ragged_release(&fetched);
  return kr_agree(context);
}

/* Collective. Puts the dealt records back in input order, in even shares. */
static void restore_order(kr_context *context, kr_sharded *dealt, const int64_t *chunk_sizes,
                          int64_t chunk_count, kr_sharded *samples) {
  if (!kr_sharded_join(context, dealt))
    return;
  int64_t *order = kr_allocate(context, dealt->total, sizeof *order);
  int64_t *taken = kr_allocate(context, context->ranks, sizeof *taken);
  if (kr_agree(context)) {
    for (int64_t chunk = 0, sample = 0; chunk < chunk_count; chunk++)
      for (int64_t i = 0, rank = chunk % context->ranks; i < chunk_sizes[chunk]; i++)
        order[sample++] = dealt->starts[rank] + taken[rank]++;
    kr_sharded_select(context, dealt, order, dealt->total, samples);
  }
  kr_free(taken);
  kr_free(order);
}

static void deal(kr_context *context, source *self, kr_sharded *samples) {
  kr_sharded chunk = {}, dealt = {};
  int64_t *chunk_sizes = nullptr, chunk_count = 0;
  for (;; chunk_count++) {
    parse_chunk(self, CHUNK_VALUES, &chunk.local);
    chunk_sizes = kr_grow(context, chunk_sizes, chunk_count + 1, sizeof *chunk_sizes);
    if (!kr_sharded_join(context, &chunk) || !chunk.total ||
        !hand_over(context, &chunk, (int)(chunk_count % context->ranks), &dealt.local))
      break;
    chunk_sizes[chunk_count] = chunk.total;
  }
  if (context->status == KR_OK && chunk_count)
    restore_order(context, &dealt, chunk_sizes, chunk_count, samples);
  kr_free(chunk_sizes);
  kr_sharded_release(&dealt);
  kr_sharded_release(&chunk);
}

static void share_schema(kr_context *context, kr_schema *schema) {
  json_t *description = context->rank == 0 ? kr_schema_to_json(schema) : nullptr;
  if (kr_broadcast_json(context, &description, 0) && context->rank != 0)
    kr_schema_from_json(context, schema, description);
  json_decref(description);
}

void kr_read_text(kr_context *context, int64_t limit, kr_data *data) {
  source self = {};
  data->schema.place = "line";
  if (context->rank == 0)
    open_source(context, &data->schema, limit, &self);
  if (context->ranks == 1) {
    parse_chunk(&self, INT64_MAX, &data->samples.local);
  } else {
    deal(context, &self, &data->samples);
    if (context->status == KR_OK)
      share_schema(context, &data->schema);
  }
  close_source(&self);
}
