/* Collectives with 64-bit counts, and agreeing on a failure. On one rank they make no MPI call. */
#pragma once

#include "base/context.h"

/* In place, element by element over the ranks. */
void kr_sum(const kr_context *context, double *values, int64_t count);
void kr_maximize(const kr_context *context, double *values, int64_t count);

uint64_t kr_xor(const kr_context *context, uint64_t bits);
int64_t kr_total(const kr_context *context, int64_t value);
int64_t kr_largest(const kr_context *context, int64_t value);

void kr_broadcast(const kr_context *context, void *bytes, size_t size, int root);

/* starts[r] becomes the sum of `count` over the ranks before r, for r up to the number of ranks. */
void kr_starts(const kr_context *context, int64_t count, int64_t *starts);

/* Turns what this rank sends to each rank into what it receives from each. */
void kr_exchange_counts(const kr_context *context, const int64_t *sent, int64_t *received);

/* All-to-all of 8-byte words, packed in rank order on both sides. */
bool kr_exchange(kr_context *context, const void *sent, const int64_t *sent_counts, void *received,
                 const int64_t *received_counts);

/* Rank `root`'s value on every rank, if the other ranks pass the address of NULL. */
bool kr_broadcast_json(kr_context *context, json_t **value, int root);

/* Local, for long loops. Fails if the caller has cancelled, or memory has run short. */
bool kr_check_in(kr_context *context);

/* Collective. True if no rank has failed; else every rank takes the lowest failing rank's message.
 */
bool kr_share_failure(kr_context *context);

/* Collective. kr_check_in, then kr_share_failure. */
bool kr_agree(kr_context *context);

/* Collective. Fails as KR_STOPPED if the context watches another and should end. */
bool kr_keep_going(kr_context *context);
