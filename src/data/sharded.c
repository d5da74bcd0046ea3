#include "data/sharded.h"

#include "base/comm.h"
#include "base/memory.h"
#include "base/sort.h"

#include <string.h>

double *kr_ragged_append(kr_context *context, kr_ragged *ragged, int64_t length) {
  int64_t used = ragged->count ? ragged->offsets[ragged->count] : 0;
  ragged->offsets = kr_grow(context, ragged->offsets, ragged->count + 2, sizeof(int64_t));
  ragged->values = kr_grow(context, ragged->values, used + length, sizeof(double));
  if (!ragged->offsets || !ragged->values) {
    kr_ragged_release(ragged);
    return nullptr;
  }
  ragged->offsets[++ragged->count] = used + length;
  return ragged->values + used;
}

bool kr_ragged_shape(kr_context *context, kr_ragged *ragged, int64_t count,
                     const int64_t *lengths) {
  ragged->count = 0;
  ragged->offsets = kr_grow(context, ragged->offsets, count + 1, sizeof(int64_t));
  if (!ragged->offsets)
    return false;
  for (int64_t i = 0; i < count; i++)
    ragged->offsets[i + 1] = ragged->offsets[i] + lengths[i];
  ragged->values = kr_grow(context, ragged->values, ragged->offsets[count], sizeof(double));
  ragged->count = ragged->values ? count : 0;
  return ragged->values != nullptr;
}

void kr_ragged_release(kr_ragged *ragged) {
  kr_free(ragged->offsets);
  kr_free(ragged->values);
  *ragged = (kr_ragged){};
}

bool kr_sharded_join(kr_context *context, kr_sharded *sharded) {
  sharded->starts = kr_grow(context, sharded->starts, context->ranks + 1, sizeof(int64_t));
  if (!kr_agree(context))
    return false;
  kr_starts(context, sharded->local.count, sharded->starts);
  sharded->first = sharded->starts[context->rank];
  sharded->total = sharded->starts[context->ranks];
  return true;
}

void kr_sharded_release(kr_sharded *sharded) {
  kr_free(sharded->starts);
  kr_ragged_release(&sharded->local);
  *sharded = (kr_sharded){};
}

/* Copies the records indices[i] - first. */
static bool gather(kr_context *context, const kr_ragged *source, const int64_t *indices,
                   int64_t first, int64_t count, kr_ragged *target) {
  int64_t *lengths = kr_allocate(context, count, sizeof *lengths);
  for (int64_t i = 0; lengths && i < count; i++)
    lengths[i] = kr_record_length(source, indices[i] - first);
  bool ok = lengths && kr_ragged_shape(context, target, count, lengths);
  for (int64_t i = 0; ok && i < count; i++)
    memcpy(kr_record(target, i), kr_record(source, indices[i] - first),
           (size_t)lengths[i] * sizeof(double));
  kr_free(lengths);
  return ok;
}

/* The values in each rank's run of records. */
static void count_values(const kr_ragged *ragged, const int64_t *record_counts, int ranks,
                         int64_t *value_counts) {
  int64_t record = 0;
  for (int rank = 0; rank < ranks; record += record_counts[rank++])
    value_counts[rank] = ragged->offsets[record + record_counts[rank]] - ragged->offsets[record];
}

/* Fetches records whose owners come in rank order, `asked[r]` of them from rank r. */
static bool fetch_grouped(kr_context *context, const kr_sharded *sharded, const int64_t *wanted,
                          int64_t count, const int64_t *asked, kr_ragged *fetched) {
  kr_pool pool = {};
  kr_ragged reply = {};
  int64_t *owed = KR_TAKE(context, &pool, int64_t, context->ranks);
  int64_t *values_out = KR_TAKE(context, &pool, int64_t, context->ranks);
  int64_t *values_in = KR_TAKE(context, &pool, int64_t, context->ranks);
  int64_t *lengths = KR_TAKE(context, &pool, int64_t, count);
  bool ok = kr_agree(context);
  if (ok) {
    kr_exchange_counts(context, asked, owed);
    int64_t owed_count = 0;
    for (int rank = 0; rank < context->ranks; rank++)
      owed_count += owed[rank];
    int64_t *requests = KR_TAKE(context, &pool, int64_t, owed_count);
    ok = kr_exchange(context, wanted, asked, requests, owed);
    if (ok)
      gather(context, &sharded->local, requests, sharded->first, owed_count, &reply);
    for (int64_t i = 0; i < reply.count; i++)
      requests[i] = kr_record_length(&reply, i);
    ok = ok && kr_exchange(context, requests, owed, lengths, asked);
  }
  if (ok && reply.offsets && kr_ragged_shape(context, fetched, count, lengths)) {
    count_values(&reply, owed, context->ranks, values_out);
    count_values(fetched, asked, context->ranks, values_in);
  }
  ok = ok && kr_exchange(context, reply.values, values_out, fetched->values, values_in);
  kr_ragged_release(&reply);
  kr_pool_release(&pool);
  return ok;
}

bool kr_sharded_fetch(kr_context *context, const kr_sharded *sharded, const int64_t *wanted,
                      int64_t count, kr_ragged *fetched) {
  if (context->ranks == 1)
    return gather(context, &sharded->local, wanted, 0, count, fetched);
  kr_pool pool = {};
  kr_ragged arrived = {};
  int64_t *asked = KR_TAKE(context, &pool, int64_t, context->ranks);
  int64_t *next = KR_TAKE(context, &pool, int64_t, context->ranks);
  int64_t *places = KR_TAKE(context, &pool, int64_t, count);
  int64_t *grouped = KR_TAKE(context, &pool, int64_t, count);
  bool ok = kr_agree(context);
  if (ok) {
    for (int64_t i = 0; i < count; i++) {
      places[i] = kr_interval_of(sharded->starts, context->ranks, wanted[i]);
      asked[places[i]]++;
    }
    for (int rank = 1; rank < context->ranks; rank++)
      next[rank] = next[rank - 1] + asked[rank - 1];
    bool in_order = true;
    for (int64_t i = 0; i < count; i++) {
      places[i] = next[places[i]]++;
      grouped[places[i]] = wanted[i];
      in_order &= places[i] == i;
    }
    if (fetch_grouped(context, sharded, grouped, count, asked, in_order ? fetched : &arrived) &&
        !in_order)
      gather(context, &arrived, places, 0, count, fetched);
    ok = kr_agree(context);
  }
  kr_ragged_release(&arrived);
  kr_pool_release(&pool);
  return ok;
}

bool kr_sharded_select(kr_context *context, const kr_sharded *sharded, const int64_t *order,
                       int64_t count, kr_sharded *selection) {
  int64_t first = kr_share_start(count, context->rank, context->ranks);
  int64_t mine = kr_share_start(count, context->rank + 1, context->ranks) - first;
  int64_t *wanted = kr_allocate(context, mine, sizeof *wanted);
  for (int64_t i = 0; wanted && i < mine; i++)
    wanted[i] = order ? order[first + i] : first + i;
  bool ok = kr_agree(context) && wanted &&
            kr_sharded_fetch(context, sharded, wanted, mine, &selection->local) &&
            kr_sharded_join(context, selection);
  kr_free(wanted);
  return ok;
}
