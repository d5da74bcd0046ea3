/* Screening in single precision for pairs of points that may be near. */
#pragma once

#include <stdint.h>

/* Queries and candidates in a group; and floats that a short vector is padded to a multiple of. */
enum { KR_SCREENED_QUERIES = 48, KR_SCREENED_CANDIDATES = 8, KR_FLOAT_PADDING = 16 };

/* A pair's score is its product plus the candidate's offset. */
typedef struct {
  int64_t width, count;    /* of the candidates, a multiple of their group */
  const float *queries;    /* width x KR_SCREENED_QUERIES */
  const float *candidates; /* count x width */
  const float *offsets;
  const float *bars; /* of each query; `passed` may raise them */
  /* For each score above its bar; the candidates of a query come in their order. */
  void (*passed)(void *user, int query, int64_t candidate);
  void *user;
} kr_screening;

/* With hnswlib's signature: two padded vectors of floats, and the address of their length as a
 * size_t. */
typedef float (*kr_float_metric)(const void *a, const void *b, const void *length);
