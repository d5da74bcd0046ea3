#include "kernel/operator.h"

#include "base/comm.h"

#include <omp.h>
#include <string.h>

bool kr_rows_of(kr_context *context, kr_pool *pool, const kr_operator *op,
                const kr_sharded *records, kr_rows *rows) {
  *rows = kr_value_rows(records);
  if (!op->row_count)
    return true;
  int64_t *starts = KR_TAKE(context, pool, int64_t, records->total + 1);
  double *counts = kr_allocate(context, records->total, sizeof *counts);
  bool ok = kr_agree(context);
  if (ok) {
    for (int64_t i = 0; i < records->local.count; i++)
      counts[records->first + i] = (double)op->row_count(op, kr_record(&records->local, i));
    kr_sum(context, counts, records->total);
    for (int64_t i = 0; i < records->total; i++)
      starts[i + 1] = starts[i] + (int64_t)counts[i];
    *rows = (kr_rows){records, starts, nullptr, starts[records->total]};
  }
  kr_free(counts);
  return ok;
}

int64_t kr_list_rows(kr_rows rows, const int64_t *samples, int64_t count, int64_t *list) {
  int64_t listed = 0;
  for (int64_t i = 0; i < count; i++)
    for (int64_t row = kr_first_row(rows, samples[i]); row < kr_first_row(rows, samples[i] + 1);
         row++)
      list[listed++] = row;
  return listed;
}

/* Cuts rows into pieces, none across a block's edge. Returns their number. */
static int64_t cut_pieces(kr_rows rows, int64_t block, kr_piece *pieces, int64_t *samples,
                          int64_t *block_starts) {
  int64_t count = 0;
  for (int64_t i = 0; i < rows.count; i++) {
    int64_t row = kr_row_at(rows, i);
    if (i % block == 0) {
      block_starts[i / block] = count;
    } else if (rows.starts && row == kr_row_at(rows, i - 1) + 1 &&
               row < rows.starts[samples[count - 1] + 1]) {
      pieces[count - 1].row_count++;
      continue;
    }
    samples[count] = kr_sample_of(rows, row);
    pieces[count] =
        (kr_piece){.first_row = rows.starts ? row - rows.starts[samples[count]] : KR_VALUE_ROW,
                   .row_count = 1};
    count++;
  }
  block_starts[kr_divide_up(rows.count, block)] = count;
  return count;
}

bool kr_strip_load(kr_context *context, const kr_operator *op, kr_rows rows, int64_t block,
                   kr_strip *strip) {
  kr_pool pool = {};
  int64_t blocks = kr_divide_up(rows.count, block), count = 0;
  kr_piece *pieces = KR_TAKE(context, &pool, kr_piece, rows.count);
  int64_t *samples = KR_TAKE(context, &pool, int64_t, rows.count);
  int64_t *starts = KR_TAKE(context, &pool, int64_t, blocks + 1);
  int64_t *sizes = KR_TAKE(context, &pool, int64_t, blocks);
  double *scratch = KR_TAKE(context, &pool, double, op->pack_scratch_size * context->threads);
  bool ok = kr_agree(context);
  if (ok)
    count = cut_pieces(rows, block, pieces, samples, starts);
  ok = ok && kr_sharded_fetch(context, rows.records, samples, count, &strip->records);
  if (ok) {
    for (int64_t i = 0; i < count; i++) {
      pieces[i].record = kr_record(&strip->records, i);
      pieces[i].length = kr_record_length(&strip->records, i);
    }
    for (int64_t b = 0; b < blocks; b++)
      sizes[b] = op->packed_size(op, pieces + starts[b], starts[b + 1] - starts[b]);
    kr_ragged_shape(context, &strip->blocks, blocks, sizes);
    ok = kr_agree(context);
  }
  if (ok) {
#pragma omp parallel for schedule(dynamic) if (blocks > 1)
    for (int64_t b = 0; b < blocks; b++)
      op->pack(op, pieces + starts[b], starts[b + 1] - starts[b], kr_record(&strip->blocks, b),
               scratch + op->pack_scratch_size * omp_get_thread_num());
  }
  strip->count = rows.count;

  kr_pool_release(&pool);
  return ok;
}

void kr_strip_release(kr_strip *strip) {
  kr_ragged_release(&strip->blocks);
  kr_ragged_release(&strip->records);
}

double *kr_operator_scratch(kr_context *context, kr_pool *pool, const kr_operator *op,
                            int64_t extra, int64_t *step) {
  *step = kr_round_up(extra + op->scratch_size, 8);
  return KR_TAKE(context, pool, double, *step * context->threads);
}

bool kr_diagonal(kr_context *context, const kr_operator *op, kr_rows rows, double *diagonal) {
  enum { DOUBLES_AT_ONCE = 1 << 18 };
  if (op->has_unit_diagonal) {
    for (int64_t i = 0; i < rows.count; i++)
      diagonal[i] = 1;
    return kr_agree(context);
  }
  int64_t block = kr_round_up(KR_PANEL, rows.starts ? op->cost.rows_per_sample : 1), step;
  int64_t span = kr_round_up((int64_t)(DOUBLES_AT_ONCE / (op->cost.row_size + 64)) + 1, block);
  kr_pool pool = {};
  kr_strip strip = {};
  int64_t *list = KR_TAKE(context, &pool, int64_t, span);
  double *scratch = kr_operator_scratch(context, &pool, op, block * block, &step);
  bool ok = kr_agree(context);
  memset(diagonal, 0, (size_t)rows.count * sizeof *diagonal);
  for (int64_t round = 0; ok && round < rows.count; round += span * context->ranks) {
    int64_t first = round + span * context->rank;
    int64_t count = kr_max(0, kr_min(span, rows.count - first));
    for (int64_t i = 0; i < count; i++)
      list[i] = kr_row_at(rows, first + i);
    ok = kr_strip_load(context, op, kr_rows_select(rows, list, count), block, &strip);
#pragma omp parallel for if (count > block)
    for (int64_t start = 0; start < (ok ? count : 0); start += block) {
      double *mine = scratch + step * omp_get_thread_num(), *tile = mine + op->scratch_size;
      const double *packed = kr_record(&strip.blocks, start / block);
      op->fill(op, packed, packed, tile, block, mine);
      for (int64_t i = 0; i < kr_min(block, count - start); i++)
        diagonal[first + start + i] = tile[i * (block + 1)];
    }
  }
  if (ok)
    kr_sum(context, diagonal, rows.count);
  kr_strip_release(&strip);
  kr_pool_release(&pool);
  return ok;
}
