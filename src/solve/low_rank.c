#include "solve/low_rank.h"

#include "base/comm.h"
#include "base/random.h"
#include "linalg/dense.h"

#include <float.h>
#include <math.h>
#include <omp.h>
#include <string.h>

bool kr_low_rank_start(kr_context *context, const kr_system *system, kr_pivoting pivoting,
                       kr_low_rank *low_rank) {
  int64_t rows = system->rows.count;
  *low_rank = (kr_low_rank){.system = system, .pivoting = pivoting, .weighed_at = -1};
  low_rank->diagonal = KR_TAKE(context, &low_rank->pool, double, rows);
  low_rank->remaining = KR_TAKE(context, &low_rank->pool, double, rows);
  low_rank->weights = KR_TAKE(context, &low_rank->pool, double, rows);
  if (!kr_agree(context) || !kr_diagonal(context, system->op, system->rows, low_rank->diagonal))
    return false;
  for (int64_t i = 0; i < rows; i++)
    low_rank->remaining[i] = low_rank->diagonal[i] + system->ridge[i];
  return true;
}

void kr_low_rank_release(kr_low_rank *low_rank) {
  kr_checkpoint_withdraw(low_rank->system ? low_rank->system->checkpoint : nullptr,
                         KR_SAVED_LOW_RANK);
  for (int64_t c = 0; c < low_rank->chunk_count; c++)
    kr_sharded_release(&low_rank->chunks[c].rows);
  kr_free(low_rank->chunks);
  kr_pool_release(&low_rank->pool);
  *low_rank = (kr_low_rank){};
}

/* How much more than the ridge a diagonal entry is. Never zero, so that any row can be drawn. */
static double excess(const kr_low_rank *low_rank, int64_t row, double entry) {
  return fmax(entry / fmax(low_rank->system->ridge[row], DBL_EPSILON * low_rank->diagonal[row]) - 1,
              1e-3);
}

double kr_low_rank_excess(const kr_low_rank *low_rank) {
  double sum = 0;
  for (int64_t i = 0; i < low_rank->system->rows.count; i++)
    sum += low_rank->remaining[i] > 0 ? excess(low_rank, i, low_rank->remaining[i]) : 0;
  return sum / (double)kr_max(1, low_rank->system->rows.count - low_rank->size);
}

/* Random pivoting draws by what remains now. The same quantity estimates the ridge leverage scores
 * given the pivots so far: those are renewed only when the low-rank factor has doubled, and capped
 * where a row would be drawn for certain. */
static void weigh(kr_low_rank *low_rank) {
  int64_t rows = low_rank->system->rows.count;
  bool leverage = low_rank->pivoting == KR_LEVERAGE_SCORES;
  bool renew = !leverage || low_rank->size >= 2 * low_rank->weighed_at;
  double cap = leverage ? kr_low_rank_excess(low_rank) * (double)rows / (double)(low_rank->size + 1)
                        : INFINITY;
  for (int64_t i = 0; i < rows; i++)
    if (low_rank->remaining[i] == 0)
      low_rank->weights[i] = 0;
    else if (renew)
      low_rank->weights[i] = fmin(excess(low_rank, i, low_rank->remaining[i]), cap);
  if (renew)
    low_rank->weighed_at = low_rank->size;
}

/* One round of pivoting, and the memory that rounds reuse. */
typedef struct {
  kr_low_rank *low_rank;
  uint64_t seed;
  int64_t first, count, block; /* this rank's rows */
  kr_strip mine, chosen;
  int64_t candidate_count, candidates[KR_CANDIDATES], accepted[KR_CHUNK_WIDTH];
  const int64_t *required; /* the rows still to try, if they are given and not drawn */
  int64_t required_count;
  kr_ragged fetched;
  double *gram, *corner, *totals, *scratch;
  int64_t scratch_step;
} round_state;

/* Independent draws, with repeats: a repeat has nothing left, so it is rejected. */
static void draw_candidates(round_state *self, int64_t wanted) {
  const kr_low_rank *low_rank = self->low_rank;
  int64_t rows = low_rank->system->rows.count;
  for (int64_t i = 0; i < rows; i++)
    self->totals[i] = (i ? self->totals[i - 1] : 0) +
                      low_rank->weights[i] * (low_rank->emphasis ? low_rank->emphasis[i] : 1);
  self->candidate_count = kr_min(KR_CANDIDATES, 2 * wanted + 8);
  for (int64_t c = 0; c < self->candidate_count; c++) {
    double target = kr_uniform(self->seed, (uint64_t)c) * self->totals[rows - 1];
    int64_t low = 0, high = rows - 1;
    while (low < high)
      if (self->totals[(low + high) / 2] < target)
        low = (low + high) / 2 + 1;
      else
        high = (low + high) / 2;
    self->candidates[c] = low;
  }
}

static bool load_chosen(kr_context *context, round_state *self, const int64_t *list,
                        int64_t count) {
  const kr_system *system = self->low_rank->system;
  return kr_strip_load(context, system->op, kr_rows_select(system->rows, list, count), count,
                       &self->chosen);
}

/* The Schur complement among the candidates, less the ridge. The ranks share out the chunks. */
static bool form_gram(kr_context *context, round_state *self) {
  const kr_low_rank *low_rank = self->low_rank;
  const kr_operator *op = low_rank->system->op;
  int64_t count = self->candidate_count;
  if (!load_chosen(context, self, self->candidates, count))
    return false;
  memset(self->gram, 0, (size_t)(count * count) * sizeof(double));
  const double *block = kr_record(&self->chosen.blocks, 0);
  if (context->rank == low_rank->chunk_count % context->ranks)
    op->fill(op, block, block, self->gram, count, self->scratch);
  for (int64_t start = 0; start < low_rank->chunk_count; start += context->ranks) {
    int64_t mine = start + context->rank;
    kr_ragged unused = {};
    bool ok = true;
    for (int64_t c = start; ok && c < kr_min(low_rank->chunk_count, start + context->ranks); c++)
      ok = kr_sharded_fetch(context, &low_rank->chunks[c].rows, self->candidates,
                            c == mine ? count : 0, c == mine ? &self->fetched : &unused);
    kr_ragged_release(&unused);
    if (!ok)
      return false;
    if (mine < low_rank->chunk_count)
      kr_subtract_gram(count, low_rank->chunks[mine].width, self->fetched.values,
                       low_rank->chunks[mine].width, self->gram, count);
  }
  kr_sum(context, self->gram, count * count);
  return true;
}

/* Takes each candidate with the probability that it would have had after those taken before it,
 * which makes a round the same as drawing one pivot at a time. Leaves their factor in `corner`. */
static void accept_candidates(round_state *self, int64_t wanted, kr_low_rank_chunk *chunk) {
  const kr_low_rank *low_rank = self->low_rank;
  double line[KR_CHUNK_WIDTH];
  for (int64_t c = 0; c < self->candidate_count && chunk->width < wanted; c++) {
    int64_t row = self->candidates[c], width = chunk->width;
    bool repeat = low_rank->remaining[row] == 0;
    for (int64_t a = 0; a < width; a++) {
      line[a] = self->gram[c + self->accepted[a] * self->candidate_count];
      repeat |= chunk->pivots[a] == row;
    }
    kr_solve_lower('N', width, 1, self->corner, KR_CHUNK_WIDTH, line, width);
    double pivot = self->gram[c * (self->candidate_count + 1)] + low_rank->system->ridge[row] -
                   kr_dot(width, line, line);
    double bar = self->required || low_rank->pivoting == KR_LEVERAGE_SCORES
                     ? 0
                     : kr_uniform(~self->seed, (uint64_t)c);
    if (repeat || !(pivot > 64 * DBL_EPSILON * low_rank->diagonal[row]) ||
        excess(low_rank, row, pivot) < bar * low_rank->weights[row])
      continue;
    line[width] = sqrt(pivot);
    for (int64_t a = 0; a <= width; a++)
      self->corner[width + a * KR_CHUNK_WIDTH] = line[a];
    self->accepted[width] = c;
    chunk->pivots[chunk->width++] = row;
  }
}

kr_low_rank_chunk *kr_low_rank_add_chunk(kr_context *context, kr_low_rank *low_rank,
                                         const kr_low_rank_chunk *chunk) {
  int64_t rows = low_rank->system->rows.count;
  int64_t count = kr_share_start(rows, context->rank + 1, context->ranks) -
                  kr_share_start(rows, context->rank, context->ranks);
  kr_low_rank_chunk *chunks = kr_allocate(context, low_rank->chunk_count + 1, sizeof *chunk),
                    *added = nullptr;
  int64_t *lengths = kr_allocate(context, count, sizeof *lengths);
  if (kr_agree(context)) {
    for (int64_t c = 0; c < low_rank->chunk_count; c++)
      chunks[c] = low_rank->chunks[c];
    kr_low_rank_chunk *fewer = low_rank->chunks;
    low_rank->chunks = chunks;
    added = &chunks[low_rank->chunk_count++];
    chunks = fewer;
    *added = *chunk;
    added->corner = KR_TAKE(context, &low_rank->pool, double, chunk->width * chunk->width);
    for (int64_t i = 0; i < count; i++)
      lengths[i] = chunk->width;
    kr_ragged_shape(context, &added->rows.local, count, lengths);
  }
  kr_free(chunks);
  kr_free(lengths);
  return added && kr_sharded_join(context, &added->rows) ? added : nullptr;
}

static void keep_corner(const kr_context *context, const round_state *self,
                        kr_low_rank_chunk *chunk) {
  for (int64_t j = 0; j < chunk->width; j++)
    memcpy(chunk->corner + j * chunk->width, self->corner + j * KR_CHUNK_WIDTH,
           (size_t)chunk->width * sizeof(double));
  kr_broadcast(context, chunk->corner, (size_t)(chunk->width * chunk->width) * sizeof(double), 0);
}

/* The new columns on this rank's rows, transposed, since each row is a record. */
static bool compute_chunk(kr_context *context, round_state *self, kr_low_rank_chunk *chunk) {
  const kr_low_rank *low_rank = self->low_rank;
  const kr_operator *op = low_rank->system->op;
  int64_t width = chunk->width;
  double *values = chunk->rows.local.values;
  if (!load_chosen(context, self, chunk->pivots, width))
    return false;
#pragma omp parallel for schedule(dynamic)
  for (int64_t b = 0; b < self->mine.blocks.count; b++)
    op->fill(op, kr_record(&self->chosen.blocks, 0), kr_record(&self->mine.blocks, b),
             values + b * self->block * width, width,
             self->scratch + self->scratch_step * omp_get_thread_num());
  for (const kr_low_rank_chunk *earlier = low_rank->chunks; earlier < chunk; earlier++) {
    if (!kr_sharded_fetch(context, &earlier->rows, chunk->pivots, width, &self->fetched))
      return false;
    kr_gemm("TN", width, self->count, earlier->width, -1, self->fetched.values, earlier->width,
            earlier->rows.local.values, earlier->width, 1, values, width);
  }
  kr_solve_lower('N', width, self->count, chunk->corner, width, values, width);
  return true;
}

static void update_remaining(const kr_context *context, round_state *self,
                             kr_low_rank_chunk *chunk) {
  kr_low_rank *low_rank = self->low_rank;
  int64_t rows = low_rank->system->rows.count, width = chunk->width;
  for (int64_t a = 0; a < width; a++)
    low_rank->remaining[chunk->pivots[a]] = 0;
  memset(self->totals, 0, (size_t)rows * sizeof(double));
#pragma omp parallel for
  for (int64_t i = 0; i < self->count; i++) {
    double *row = kr_record(&chunk->rows.local, i);
    if (low_rank->remaining[self->first + i] == 0)
      memset(row, 0, (size_t)width * sizeof *row);
    self->totals[self->first + i] = kr_dot(width, row, row);
  }
  kr_sum(context, self->totals, rows);
  for (int64_t i = 0; i < rows; i++)
    if (low_rank->remaining[i] > 0) /* exact arithmetic never goes below the ridge */
      low_rank->remaining[i] =
          fmax(low_rank->remaining[i] - self->totals[i], low_rank->system->ridge[i]);
  low_rank->size += width;
}

/* Adds one chunk of at most `wanted` columns; of none if no candidate was good. */
static bool run_round(kr_context *context, round_state *self, int64_t wanted) {
  kr_low_rank *low_rank = self->low_rank;
  self->seed = kr_hash(low_rank->system->seed, (uint64_t)low_rank->rounds++);
  if (self->required) {
    self->candidate_count = kr_min(wanted, self->required_count);
    memcpy(self->candidates, self->required, (size_t)self->candidate_count * sizeof(int64_t));
    self->required += self->candidate_count;
    self->required_count -= self->candidate_count;
  } else {
    weigh(low_rank);
    draw_candidates(self, wanted);
  }
  /* Rank 0's choices hold, since processors of different kinds round differently. */
  kr_broadcast(context, self->candidates, sizeof self->candidates, 0);
  kr_low_rank_chunk chunk = {};
  if (!form_gram(context, self))
    return false;
  accept_candidates(self, wanted, &chunk);
  kr_broadcast(context, &chunk, sizeof chunk, 0);
  if (!chunk.width)
    return true;
  kr_low_rank_chunk *added = kr_low_rank_add_chunk(context, low_rank, &chunk);
  if (added)
    keep_corner(context, self, added);
  if (!added || !compute_chunk(context, self, added))
    return false;
  update_remaining(context, self, added);
  kr_low_rank_offer(low_rank);
  return kr_checkpoint_step(context, low_rank->system->checkpoint, true) && kr_keep_going(context);
}

static bool grow(kr_context *context, kr_low_rank *low_rank, int64_t size,
                 const int64_t *required) {
  const kr_system *system = low_rank->system;
  int64_t rows = system->rows.count, first = kr_share_start(rows, context->rank, context->ranks);
  kr_pool pool = {};
  round_state self = {
      .low_rank = low_rank,
      .required = required,
      .required_count = size - low_rank->size,
      .first = first,
      .count = kr_share_start(rows, context->rank + 1, context->ranks) - first,
      .block = kr_round_up(KR_CHUNK_WIDTH, system->op->cost.rows_per_sample),
      .gram = KR_TAKE(context, &pool, double, (int64_t)KR_CANDIDATES *KR_CANDIDATES),
      .corner = KR_TAKE(context, &pool, double, (int64_t)KR_CHUNK_WIDTH *KR_CHUNK_WIDTH),
      .totals = KR_TAKE(context, &pool, double, rows)};
  self.scratch = kr_operator_scratch(context, &pool, system->op, 0, &self.scratch_step);
  int64_t *list = KR_TAKE(context, &pool, int64_t, self.count);
  for (int64_t i = 0; list && i < self.count; i++)
    list[i] = first + i;
  bool ok = kr_agree(context) &&
            kr_strip_load(context, system->op, kr_rows_select(system->rows, list, self.count),
                          self.block, &self.mine);
  kr_ragged_release(&self.mine.records);
  size = kr_min(size, rows);
  for (int64_t start = low_rank->size, before = -1;
       ok && (required ? self.required_count : before < low_rank->size) && low_rank->size < size;) {
    before = low_rank->size;
    kr_progress(context, "choosing pivots",
                (double)(before * before - start * start) / (double)(size * size - start * start));
    ok = run_round(context, &self, kr_min(KR_CHUNK_WIDTH, size - low_rank->size));
  }
  kr_progress(context, "choosing pivots", 1);
  kr_strip_release(&self.mine);
  kr_strip_release(&self.chosen);
  kr_ragged_release(&self.fetched);
  kr_pool_release(&pool);
  return ok;
}

bool kr_low_rank_grow(kr_context *context, kr_low_rank *low_rank, int64_t size) {
  return grow(context, low_rank, size, nullptr);
}

bool kr_low_rank_include(kr_context *context, kr_low_rank *low_rank, const int64_t *rows,
                         int64_t count) {
  return !count || grow(context, low_rank, low_rank->size + count, rows);
}

/* Meanwhile each rank keeps only its own rows, and zeros, so that sums over the ranks are whole. */
void kr_low_rank_forward(const kr_context *context, const kr_low_rank *low_rank, double *vectors,
                         int64_t count, double *work) {
  int64_t rows = low_rank->system->rows.count;
  int64_t first = kr_share_start(rows, context->rank, context->ranks);
  int64_t end = kr_share_start(rows, context->rank + 1, context->ranks);
  for (int64_t v = 0; v < count; v++) {
    memset(vectors + v * rows, 0, (size_t)first * sizeof *vectors);
    memset(vectors + v * rows + end, 0, (size_t)(rows - end) * sizeof *vectors);
  }
  for (int64_t c = 0; c < low_rank->chunk_count; c++) {
    const kr_low_rank_chunk *chunk = &low_rank->chunks[c];
    int64_t width = chunk->width;
    kr_take_rows(vectors, rows, count, chunk->pivots, width, work);
    kr_sum(context, work, width * count);
    kr_solve_lower('N', width, count, chunk->corner, width, work, width);
    kr_gemm("TN", end - first, count, width, -1, chunk->rows.local.values, width, work, width, 1,
            vectors + first, rows);
    for (int64_t v = 0; v < count; v++)
      for (int64_t a = 0; a < width; a++)
        if (chunk->pivots[a] >= first && chunk->pivots[a] < end)
          vectors[chunk->pivots[a] + v * rows] = work[a + v * width];
  }
  kr_sum(context, vectors, rows * count);
}
