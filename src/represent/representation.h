/* How samples become feature vectors: by descriptors, from a table's columns, or as given. */
#ifndef KR_REPRESENT_REPRESENTATION_H
#define KR_REPRESENT_REPRESENTATION_H

#include "represent/core.h"
#include "represent/descriptor.h"
#include "represent/molecule.h"

enum { KR_MOST_PARTS = 4, KR_LONGEST_NAME = 400 };

/* Starts as `{}`. */
typedef struct {
  char name[KR_LONGEST_NAME];
  int64_t width;
  int part_count; /* none for `features` and `fchl19` */
  const kr_descriptor *parts[KR_MOST_PARTS];
  kr_composition composition; /* empty without structures */
  kr_molecule molecule;       /* empty unless a part needs fixed atoms */
  json_t *columns;            /* the names of a table's features, else NULL */
  /* Only for a representation of atoms, where a sample's own features are the mean of its atoms' */
  bool is_atomic;
  kr_fchl19 fchl19;
  kr_core core; /* if the data were periodic */
} kr_representation;

/* Collective. Sizes the representation `name`, such as "coulomb+bob", for these data. A table's
 * features are its columns but for the labels and others that the options name. */
bool kr_representation_fit(kr_context *context, const kr_data *data, const char *name,
                           const json_t *labels, const kr_options *options,
                           kr_representation *self);
void kr_representation_release(kr_representation *self);

json_t *kr_representation_to_json(const kr_representation *self);
/* False, with no message, if the description is damaged. */
bool kr_representation_from_json(kr_context *context, json_t *json, kr_representation *self);

/* Whether it is inverse-distance alone: only then does it have a symmetry. */
bool kr_is_surface(const kr_representation *self);

static inline bool kr_describes_structures(const kr_representation *self) {
  return self->part_count || self->is_atomic;
}

bool kr_names_symmetry_file(const kr_options *options);

/* Fails locally, naming the cause, unless the descriptors can describe this structure. If they need
 * fixed atoms, fills `order` as kr_molecule_match does. */
bool kr_representation_check(kr_context *context, const kr_representation *self,
                             const kr_data *data, const kr_sample *sample, int32_t *order);

/* Takes one sample's features, which are valid during the call. False after a local failure. */
typedef bool (*kr_feature_sink)(kr_context *context, void *user, int64_t sample,
                                const double *features, kr_overflow overflow);

/* Collective. Computes the features of this rank's samples from `first`, in order. Not for a
 * representation of atoms. */
bool kr_representation_compute(kr_context *context, const kr_representation *self,
                               const kr_data *data, int64_t first, int64_t count,
                               kr_feature_sink sink, void *user);

#endif
