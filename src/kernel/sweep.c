#include "kernel/sweep.h"

#include "base/comm.h"

#include <omp.h>

/* Rows are fetched again for each strip of columns, so that one is the longer. */
enum { COLUMN_STRIP = 3 << 20, FEWEST_COLUMNS = 2048, ROW_STRIP_SHARE = 4 };

/* Local rows in a strip: at least a block for each thread. */
static int64_t strip_length(double row_size, int64_t block, int share, int64_t threads) {
  int64_t columns = kr_max(FEWEST_COLUMNS, (int64_t)(COLUMN_STRIP / (row_size + 8)));
  return block * kr_round_up(kr_divide_up(columns / share, block), threads);
}

double kr_sweep_bytes(kr_operator_cost cost, double extra_row_size, int64_t rows, kr_grid grid,
                      int threads) {
  double row_size = cost.row_size + extra_row_size;
  int64_t held = kr_min(strip_length(row_size, grid.columns.block, 1, threads),
                        kr_divide_up(rows, grid.columns.ranks)) +
                 kr_min(strip_length(row_size, grid.rows.block, ROW_STRIP_SHARE, threads),
                        kr_divide_up(rows, grid.rows.ranks));
  return (double)held * (row_size + cost.row_size) * sizeof(double);
}

typedef struct {
  kr_rows all;
  kr_axis axis;
  int index;
  int64_t first; /* local */
  kr_strip strip;
  int64_t *list;
} side;

/* Loads this rank's part of the positions from `begin` up to `end`. */
static bool load_side(kr_context *context, const kr_sweep *sweep, side *self, int64_t begin,
                      int64_t end) {
  self->first = kr_axis_count(self->axis, kr_min(begin, self->all.count));
  int64_t count = kr_axis_count(self->axis, kr_min(end, self->all.count)) - self->first;
  for (int64_t i = 0; i < count; i++)
    self->list[i] = kr_row_at(self->all, kr_axis_global(self->axis, self->first + i));
  kr_rows rows = kr_rows_select(self->all, self->list, count);
  return kr_strip_load(context, sweep->op, rows, self->axis.block, &self->strip) &&
         (!sweep->loaded || sweep->loaded(context, sweep->user, self->index, rows));
}

static kr_tile_side tile_side(const side *self, int64_t block) {
  int64_t offset = block * self->axis.block;
  return (kr_tile_side){kr_axis_global(self->axis, self->first + offset),
                        kr_min(self->axis.block, self->strip.count - offset), self->index, offset,
                        kr_record(&self->strip.blocks, block)};
}

static void visit_tiles(const kr_sweep *sweep, const side *rows, const side *columns,
                        double *scratch, int64_t scratch_step) {
  int64_t row_blocks = rows->strip.blocks.count, column_blocks = columns->strip.blocks.count;
#pragma omp parallel if (row_blocks > 1 && column_blocks > 1)
  {
    int thread = omp_get_thread_num(), threads = omp_get_num_threads();
    double *mine = scratch + scratch_step * thread;
    for (int turn = 0; turn < threads; turn++) {
      for (int64_t j = thread; j < column_blocks; j += threads)
        for (int64_t i = (thread + turn) % threads; i < row_blocks; i += threads) {
          kr_tile tile = {sweep->op, tile_side(rows, i), tile_side(columns, j),
                          mine + sweep->op->scratch_size, mine};
          if (!sweep->lower || tile.rows.first >= tile.columns.first)
            sweep->visit(sweep->user, &tile);
        }
#pragma omp barrier
    }
  }
}

bool kr_sweep_run(kr_context *context, const kr_sweep *sweep) {
  kr_grid grid = sweep->grid;
  int64_t row_count = kr_largest(context, sweep->rows.count);
  int64_t column_count = kr_largest(context, sweep->columns.count);
  double row_size = sweep->op->cost.row_size + sweep->extra_row_size;
  int64_t threads = kr_largest(context, context->threads);
  int64_t row_length = strip_length(row_size, grid.rows.block, ROW_STRIP_SHARE, threads);
  int64_t column_length = strip_length(row_size, grid.columns.block, 1, threads);
  int64_t row_span = row_length * grid.rows.ranks, span = column_length * grid.columns.ranks;
  bool shares_strip = sweep->lower && grid.rows.ranks * grid.columns.ranks == 1;

  kr_pool pool = {};
  side rows = {.all = sweep->rows, .axis = grid.rows, .index = 0};
  side columns = {.all = sweep->columns, .axis = grid.columns, .index = 1};
  rows.list = KR_TAKE(context, &pool, int64_t, kr_min(row_length, row_count));
  columns.list = KR_TAKE(context, &pool, int64_t, kr_min(column_length, column_count));
  int64_t scratch_step, buffer_size = sweep->buffered ? kr_min(grid.rows.block, row_count) *
                                                            kr_min(grid.columns.block, column_count)
                                                      : 0;
  double *scratch = kr_operator_scratch(context, &pool, sweep->op, buffer_size, &scratch_step);
  bool ok = kr_agree(context);
  double work = (double)row_count * (double)column_count * (sweep->lower ? 0.5 : 1);
  double done = (double)sweep->first_column *
                ((double)row_count - (sweep->lower ? 0.5 * (double)sweep->first_column : 0));
  for (int64_t column = sweep->first_column; ok && column < column_count; column += span) {
    ok = load_side(context, sweep, &columns, column, column + span);
    if (ok && shares_strip)
      visit_tiles(sweep, &columns, &columns, scratch, scratch_step);
    int64_t row = !sweep->lower ? 0 : shares_strip ? column + span : column;
    for (; ok && row < row_count; row += row_span) {
      if (sweep->phase && done < work)
        kr_progress(context, sweep->phase, done / work);
      done += (double)kr_min(row_span, row_count - row) *
              (double)kr_min(sweep->lower ? kr_min(span, row + row_span / 2 - column) : span,
                             column_count - column);
      ok = load_side(context, sweep, &rows, row, row + row_span);
      if (ok)
        visit_tiles(sweep, &rows, &columns, scratch, scratch_step);
    }
    ok = ok && kr_keep_going(context) &&
         (!sweep->advanced ||
          sweep->advanced(context, sweep->user, kr_min(column + span, column_count)));
  }
  if (sweep->phase)
    kr_progress(context, sweep->phase, 1);
  kr_strip_release(&rows.strip);
  kr_strip_release(&columns.strip);
  kr_pool_release(&pool);
  return ok;
}
