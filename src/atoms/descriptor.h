/* An atomic descriptor turns one atom's neighbours into features. A new one is a file with a
 * kr_atomic_descriptor, and a row in atoms/descriptors.c; forces, stress, the solvers, the model's
 * file and the evaluator follow from that. tests/c/test_descriptor.c has a small one. */
#pragma once

#include "atoms/neighbor_list.h"

/* An atom's type is the place of its element among the model's. */
enum { KR_MOST_TYPES = 20, KR_MOST_ATOM_FEATURES = 10000 };
enum { KR_MOST_SETTINGS = 32, KR_DESCRIPTOR_DOUBLES = 256 };
/* Sets of default settings: "energy", "forces", "solids" and "molecules". */
enum { KR_SET_COUNT = 4 };

typedef struct kr_atomic_descriptor kr_atomic_descriptor;
typedef struct kr_environment kr_environment;

/* A descriptor with its settings, for some elements. Plain data. */
typedef struct {
  const kr_atomic_descriptor *descriptor;
  int types;
  int numbers[KR_MOST_TYPES];          /* of the elements, ascending */
  int8_t type_of[KR_LAST_ELEMENT + 1]; /* -1 for the others */
  double tolerance; /* the relative error allowed in compressing the features: see atoms/basis.h */
  double mean;      /* 1 if a structure's value is the mean over its atoms, 0 for the sum */
  double own[KR_DESCRIPTOR_DOUBLES]; /* the descriptor's settings, and what it derives from them */
  /* Set by kr_atomic_descriptor.configure */
  double cutoff;          /* in angstrom */
  int64_t width, scratch; /* the features of an atom; doubles of work space, a multiple of 8 */
  /* Fills the environment's features and, if it has one, its Jacobian. Runs on many threads at
   * once. */
  void (*describe)(const kr_environment *job);
  /* Optional, for a descriptor whose features are mostly zero: adds the matrix product of the
   * features and the axes to `point`.
   */
  void (*project)(const kr_environment *job, double *point);
} kr_atom_settings;

/* One atom to describe. */
struct kr_environment {
  const kr_atom_settings *settings;
  const kr_neighbor *neighbors; /* within the cutoff */
  int64_t count;
  const double *axes; /* a row of `width` for each feature: the compression of atoms/basis.h */
  int64_t width;
  double *features; /* padded with 8 more, for SIMD stores */
  /* NULL, or neighbours x 3 x width: the derivatives of features x axes by each neighbour's offset
   */
  double *jacobian;
  double *scratch;
};

/* A number that users may set, as in "fchl19:rcut=5". */
typedef struct {
  const char *name;
  size_t offset; /* in kr_atom_settings */
  double defaults[KR_SET_COUNT];
  double least, most;
  bool is_whole;
} kr_setting;

/* The name and the offset of a member of the structure of doubles that a descriptor keeps in `own`.
 */
#define KR_SETTING(type, name) #name, offsetof(kr_atom_settings, own) + offsetof(type, name)

struct kr_atomic_descriptor {
  const char *name;
  kr_setting settings[KR_MOST_SETTINGS]; /* up to the first without a name */
  double tolerances[KR_SET_COUNT]; /* for each set, the default of kr_atom_settings.tolerance */
  const char *cutoffs[2];          /* the one or two settings that --cutoff gives */
  /* Completes settings that have their values and their elements. Fails locally. */
  bool (*configure)(kr_context *context, kr_atom_settings *self);
  /* Optional. The place of a feature in the order that users know, if that is another. */
  int64_t (*published_place)(const kr_atom_settings *self, int64_t feature);
};

/* All of them, and NULL. */
extern const kr_atomic_descriptor *const kr_atomic_descriptors[];

/* The one that a name such as "fchl19:energy:rcut=5" starts with, or NULL. */
const kr_atomic_descriptor *kr_atomic_descriptor_of(const char *name);

/* From such a name, for these elements. Where the name does not say, `for_forces` picks the set of
 * defaults, and `mean` the mean or the sum. Fails locally. */
bool kr_atom_settings_parse(kr_context *context, const char *name, bool for_forces, bool mean,
                            const kr_composition *composition, kr_atom_settings *self);

/* A name that leaves nothing open, as a JSON string. */
json_t *kr_atom_settings_name(const kr_atom_settings *self);

static inline int64_t kr_published_place(const kr_atom_settings *self, int64_t feature) {
  return self->descriptor->published_place ? self->descriptor->published_place(self, feature)
                                           : feature;
}

/* Fails locally, naming the cause, unless every atom can be described. Unless `shortest` is NULL,
 * lowers it to the least distance between each two types. */
bool kr_check_atoms(kr_context *context, const kr_atom_settings *self, const kr_data *data,
                    const kr_sample *sample, double shortest[KR_MOST_TYPES][KR_MOST_TYPES]);

/* Whether the sample is one atom without neighbours. */
bool kr_is_lone_atom(const kr_atom_settings *self, const kr_sample *sample);
