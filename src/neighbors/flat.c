#include "neighbors/flat.h"

#include "base/comm.h"
#include "base/random.h"

#include <float.h>
#include <math.h>

/* Numbers of candidates that are fetched together, and that stay in the second cache. */
enum { FETCHED = 1 << 19, CACHED = 1 << 16, GROUP = KR_SCREENED_QUERIES };
enum { LONG_RANKING = 64, SAMPLED_SHARE = 16, MOST_SAMPLED = 1 << 16 };
/* In units of the queries' extent. Holding a feature within it only brings a candidate nearer. */
constexpr double FARTHEST = 1e12;

typedef struct {
  kr_ranking ranking;
  const kr_tiles *tiles;
  int64_t width;
  kr_ragged queries, candidates;
  int64_t first;        /* the place of the first of those candidates */
  const double *limits; /* NULL, or for each query the farthest that is looked at */
  double *origin, scale, *norms;
  float *panels, *bars, *points, *offsets;
} search;

int64_t kr_longest_record(const kr_ragged *records) {
  int64_t longest = 1;
  for (int64_t i = 0; i < records->count; i++)
    longest = kr_max(longest, kr_record_length(records, i));
  return longest;
}

static double feature_of(const kr_ragged *records, int64_t index, int64_t k) {
  return k < kr_record_length(records, index) ? kr_record(records, index)[k] : 0;
}

/* Returns the squared norm. */
static double round_point(const search *self, const kr_ragged *records, int64_t index, float *point,
                          int64_t step) {
  double norm = 0;
  for (int64_t k = 0; k < self->width; k++) {
    double value = (feature_of(records, index, k) - self->origin[k]) * self->scale;
    value = value > FARTHEST ? FARTHEST : value < -FARTHEST ? -FARTHEST : value;
    point[k * step] = (float)value;
    norm += value * value;
  }
  return norm;
}

/* No candidate within the ranking's bar has a rounded score below this. */
static float bar_of(const search *self, int64_t query) {
  double reach = kr_ranking_bar(self->ranking, query);
  reach = (self->limits && self->limits[query] < reach ? self->limits[query] : reach) *
          self->scale * self->scale;
  double size = sqrt(self->norms[query]) + sqrt(reach);
  double bar = (self->norms[query] - reach) / 2 -
               (double)(self->width + 8) * FLT_EPSILON * size * size - 1e-30;
  return bar > -FLT_MAX ? (float)bar : -FLT_MAX;
}

static void prepare_queries(search *self) {
  const kr_ragged *queries = &self->queries;
  double extent = 0;
  for (int64_t i = 0; i < queries->count; i++)
    for (int64_t k = 0; k < self->width; k++)
      self->origin[k] += feature_of(queries, i, k) / (double)queries->count;
  for (int64_t i = 0; i < queries->count; i++)
    for (int64_t k = 0; k < self->width; k++) {
      double size = fabs(feature_of(queries, i, k));
      extent = size > extent ? size : extent;
    }
  self->scale = extent > 1e-150 ? 1 / extent : 1;
  for (int64_t i = 0; i < kr_round_up(queries->count, GROUP); i++) {
    if (i < queries->count)
      self->norms[i] = round_point(
          self, queries, i, self->panels + i / GROUP * GROUP * self->width + i % GROUP, GROUP);
    self->bars[i] = i < queries->count ? bar_of(self, i) : INFINITY;
  }
}

static double squared_distance(const double *a, int64_t a_length, const double *b,
                               int64_t b_length) {
  if (a_length > b_length)
    return squared_distance(b, b_length, a, a_length);
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t k = 0; k < a_length; k++)
    sum += (a[k] - b[k]) * (a[k] - b[k]);
  for (int64_t k = a_length; k < b_length; k++)
    sum += b[k] * b[k];
  return sum;
}

typedef struct {
  const search *whole;
  int64_t query, candidate; /* the first of each */
} part;

static void measure(void *user, int in_group, int64_t in_part) {
  const part *at = user;
  const search *self = at->whole;
  int64_t query = at->query + in_group, candidate = at->candidate + in_part;
  double distance = squared_distance(
      kr_record(&self->queries, query), kr_record_length(&self->queries, query),
      kr_record(&self->candidates, candidate), kr_record_length(&self->candidates, candidate));
  if (distance < kr_ranking_bar(self->ranking, query) &&
      (!self->limits || distance <= self->limits[query])) {
    kr_ranking_offer(self->ranking, query, self->first + candidate, distance);
    self->bars[query] = bar_of(self, query);
  }
}

static void screen_candidates(const search *self) {
  int64_t width = self->width, count = self->candidates.count,
          padded = kr_round_up(count, KR_SCREENED_CANDIDATES);
  int64_t span = kr_round_up(CACHED / width + 1, KR_SCREENED_CANDIDATES);
#pragma omp parallel if (count * self->queries.count > 1 << 16)
  {
#pragma omp for
    for (int64_t i = 0; i < padded; i++)
      self->offsets[i] =
          i < count
              ? (float)(-0.5 * round_point(self, &self->candidates, i, self->points + i * width, 1))
              : -INFINITY;
    for (int64_t first = 0; first < padded; first += span) {
      /* A static schedule gives a thread the same queries each time. */
#pragma omp for schedule(static) nowait
      for (int64_t query = 0; query < self->queries.count; query += GROUP)
        self->tiles->screen(
            &(kr_screening){width, kr_min(span, padded - first), self->panels + query * width,
                            self->points + first * width, self->offsets + first, self->bars + query,
                            measure, &(part){self, query, first}});
    }
  }
}

static bool fetch(kr_context *context, kr_rows rows, int64_t first, int64_t most, int64_t *list,
                  kr_ragged *records) {
  int64_t count = kr_max(0, kr_min(most, rows.count - first));
  for (int64_t i = 0; i < count; i++)
    list[i] = kr_row_at(rows, first + i);
  return kr_sharded_fetch(context, rows.records, list, count, records);
}

/* Of the candidates' records and the queries', on all ranks. */
static int64_t common_width(const kr_context *context, kr_rows queries, kr_rows candidates) {
  return kr_largest(context, kr_max(kr_longest_record(&queries.records->local),
                                    kr_longest_record(&candidates.records->local)));
}

static bool search_within(kr_context *context, kr_rows queries, kr_rows candidates,
                          const double *limits, kr_ranking ranking) {
  int64_t width = common_width(context, queries, candidates),
          total = kr_largest(context, candidates.count);
  int64_t span = kr_round_up(kr_min(FETCHED / width, total) + 1, KR_SCREENED_CANDIDATES),
          padded = kr_round_up(queries.count, GROUP);
  kr_pool pool = {};
  int64_t *list = KR_TAKE(context, &pool, int64_t, kr_max(span, padded));
  search self = {.ranking = ranking,
                 .tiles = kr_tiles_for(kr_simd_level()),
                 .width = width,
                 .limits = limits,
                 .origin = KR_TAKE(context, &pool, double, width),
                 .norms = KR_TAKE(context, &pool, double, padded),
                 .panels = KR_TAKE(context, &pool, float, padded *width),
                 .bars = KR_TAKE(context, &pool, float, padded),
                 .points = KR_TAKE(context, &pool, float, span *width),
                 .offsets = KR_TAKE(context, &pool, float, span)};
  bool ok = kr_agree(context) && fetch(context, queries, 0, queries.count, list, &self.queries);
  if (ok)
    prepare_queries(&self);
  for (; ok && self.first < total; self.first += span)
    if ((ok = fetch(context, candidates, self.first, span, list, &self.candidates)))
      screen_candidates(&self);
  kr_ragged_release(&self.queries);
  kr_ragged_release(&self.candidates);
  kr_pool_release(&pool);
  return ok && kr_keep_going(context);
}

/* From a sample of the candidates, distances that almost surely hold `count` of them all. */
static double *guess_limits(kr_context *context, kr_pool *pool, kr_rows queries, kr_rows candidates,
                            int64_t count) {
  int64_t size = kr_min(candidates.count / SAMPLED_SHARE, MOST_SAMPLED);
  double expected = (double)count * (double)size / (double)candidates.count;
  kr_ranking near =
      kr_ranking_take(context, pool, queries.count, (int64_t)(expected + 6 * sqrt(expected)) + 8);
  int64_t *list = KR_TAKE(context, pool, int64_t, size);
  double *limits = KR_TAKE(context, pool, double, queries.count);
  if (!kr_agree(context))
    return nullptr;
  kr_stratified_sample(0, candidates.count, size, list);
  for (int64_t i = 0; i < size; i++)
    list[i] = kr_row_at(candidates, list[i]);
  kr_ranking_start(near, queries.count);
  if (!search_within(context, queries, kr_rows_select(candidates, list, size), nullptr, near))
    return nullptr;
  for (int64_t i = 0; i < queries.count; i++)
    limits[i] = kr_ranking_bar(near, i);
  return limits;
}

/* Most of a long ranking's work is on candidates that leave it again, and limits keep those out. */
bool kr_search_flat(kr_context *context, kr_rows queries, kr_rows candidates, kr_ranking ranking) {
  if (kr_largest(context,
                 ranking.count < LONG_RANKING || candidates.count < SAMPLED_SHARE * ranking.count))
    return search_within(context, queries, candidates, nullptr, ranking);
  kr_pool pool = {};
  const double *limits = guess_limits(context, &pool, queries, candidates, ranking.count);
  bool ok = limits && search_within(context, queries, candidates, limits, ranking),
       is_short = false;
  kr_pool_release(&pool);
  for (int64_t i = 0; i < queries.count; i++)
    is_short |= isinf(kr_ranking_bar(ranking, i));
  if (!ok || !kr_largest(context, is_short))
    return ok;
  kr_ranking_start(ranking, queries.count);
  return search_within(context, queries, candidates, nullptr, ranking);
}
