/* How hard a system is for a low-rank factor of a given size, from a pilot low-rank factor on a
 * subset of the samples. */
#pragma once

#include "solve/low_rank.h"

enum { KR_SPECTRUM_POINTS = 5 };

/* `{}` stands for a slow decay, as rough kernels and wide features give. */
typedef struct {
  int count;
  double sizes[KR_SPECTRUM_POINTS], excess[KR_SPECTRUM_POINTS]; /* see kr_low_rank_excess */
} kr_spectrum;

/* Collective. Costs under a hundredth of a factorisation, and at most `bytes` on a rank. */
bool kr_spectrum_probe(kr_context *context, const kr_system *system, kr_pivoting pivoting,
                       double bytes, kr_spectrum *spectrum);

double kr_spectrum_excess(const kr_spectrum *spectrum, double size);

/* About the condition number of the Schur complement that a low-rank factor of `size` leaves. */
double kr_spectrum_condition(const kr_spectrum *spectrum, int64_t size, int64_t rows);
