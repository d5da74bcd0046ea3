/* The specification of a job: its options, with every word among them parsed and checked. */
#pragma once

#include "solve/cost.h"

enum { KR_FIT_ENERGY = 1, KR_FIT_FORCES = 2, KR_FIT_VIRIAL = 4 };

typedef struct {
  kr_options options; /* for its numbers, its flags, and its names of columns and representations */
  kr_solver_settings solving;
  const kr_function *function; /* of the kernel, or NULL if that is open */
  unsigned fit;                /* the KR_FIT bits, or zero if that is open */
  bool skips_symmetry;
  const char *symmetry_file; /* or NULL */
  int64_t folds;             /* how many; zero leaves each sample out alone */
} kr_spec;

/* Fails locally on the first word that is wrong. The strings are borrowed. */
bool kr_parse_spec(kr_context *context, const kr_options *options, kr_spec *spec);

/* Collective. kr_begin, and then that. */
[[nodiscard]] bool kr_begin_job(kr_context *context, const kr_options *options, kr_spec *spec);
