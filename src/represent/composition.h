/* Which atoms a set of structures has. */
#ifndef KR_REPRESENT_COMPOSITION_H
#define KR_REPRESENT_COMPOSITION_H

#include "data/data.h"
#include "data/elements.h"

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

/* Collective. */
kr_composition kr_composition_survey(const kr_context *context, const kr_data *data);

json_t *kr_composition_to_json(const kr_composition *composition);
bool kr_composition_from_json(json_t *json, kr_composition *composition);

bool kr_fail_new_element(kr_context *context, const kr_data *data, const kr_sample *sample,
                         int number);
bool kr_fail_coincident(kr_context *context, const kr_data *data, const kr_sample *sample,
                        int64_t atom, int64_t other);

/* Fails locally, naming the cause, unless the sample is a molecule of these elements whose atoms
 * are all apart. */
bool kr_check_molecule(kr_context *context, const kr_data *data, const kr_sample *sample,
                       const kr_composition *composition);

#endif
