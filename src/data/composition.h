/* Which atoms a set of structures has. */
#pragma once

#include "data/elements.h"
#include "data/record.h"

/* The largest molecule that is described as a whole: it has half a million features. */
enum { KR_MOST_ATOMS = 1000 };
/* In angstrom: no two nuclei of a real structure are this close. */
constexpr double KR_COINCIDENT = 1e-3;

typedef struct {
  int64_t most_atoms;
  int64_t most[KR_LAST_ELEMENT + 1]; /* of each element in one structure */
  bool uniform;                      /* every structure has the same formula */
  bool periodic;                     /* some structure is; only a survey knows */
  int element_count;
  int elements[KR_LAST_ELEMENT]; /* those present, by ascending `most`, then atomic number */
} kr_composition;

void kr_count_elements(const kr_sample *sample, int64_t counts[KR_LAST_ELEMENT + 1]);

/* Collective. kr_data holds the result for its own samples. */
kr_composition kr_composition_survey(const kr_context *context, const kr_sharded *samples);

json_t *kr_composition_to_json(const kr_composition *composition);
bool kr_composition_from_json(json_t *json, kr_composition *composition);
