/* The data of a model. What depends on its kind or its form is behind interface/kind.h and
 * interface/form.h. docs/architecture.md has a glossary. */
#pragma once

#include "data/data.h"
#include "neighbors/search.h"

typedef struct kr_kind kr_kind;
typedef struct kr_form kr_form;

enum { KR_LONGEST_NAME = 400 };

/* How the kernel between two samples is made from features. */
typedef enum { KR_WHOLE_SAMPLE, KR_SUM_OVER_ATOMS, KR_MEAN_OVER_ATOMS } kr_pooling;

/* How samples become features. Starts as `{}`. */
typedef struct {
  const kr_kind *kind;
  void *own; /* what only the kind knows: kr_kind.own_size bytes */
  char name[KR_LONGEST_NAME];
  int64_t width; /* the number of features: of a sample or, where atoms are pooled, of an atom */
  kr_pooling pooling;
  bool is_smooth;             /* the features are differentiable functions of the positions */
  kr_composition composition; /* of the training data */
  json_t *columns;            /* the names of a table's features, else NULL */
} kr_representation;

/* How samples become records. Starts as `{}`. A record is (features - origin) x scale. */
typedef struct {
  kr_representation representation;
  kr_metric metric;
  double *origin, *scale;
  kr_feature_maps maps; /* the permutations of the features that leave the kernel as it is */
  kr_pool pool;
} kr_encoder;

/* A structure's record starts with its numbers of energy rows (0 or 1) and force rows. */
enum { KR_ENERGY_ROWS, KR_FORCE_ROWS, KR_AFTER_ROW_COUNTS };

/* For a weight of zero: the row then counts for nothing, and is still within fp32. */
constexpr double KR_LARGEST_RIDGE = 1e30;

/* For each of Voigt's components of a virial: zero to take it as the file has it, one more than its
 * place in the file, or KR_LEFT_OUT. */
typedef struct {
  int8_t sources[6];
} kr_tensor_order;
enum { KR_LEFT_OUT = -1 };

/* What defines a model beyond the user's options. */
typedef struct {
  char representation[KR_LONGEST_NAME];
  bool standardize;
  kr_kernel kernel;
  double lambda;
  double energy_row_weight; /* beside forces, for energies with few digits; zero stands for 1 */
  kr_tensor_order virial_order;
} kr_settings;

struct kr_model {
  kr_encoder encoder;
  const kr_form *form;
  json_t *labels, *baselines; /* one for each label */
  const char *energy_unit;    /* or NULL */
  double length_in_angstrom;  /* of the training data's unit */
  bool learns_energy;         /* as its first label, whatever that is called */
  bool has_key_baseline;      /* for its first label */
  bool fits_energy, fits_forces, fits_virial;
  double energy_row_weight;     /* of kr_settings; only training sets it */
  kr_tensor_order virial_order; /* the same */
  json_t *states;               /* of data/states.h, or NULL */
  kr_kernel kernel;
  kr_sharded records;    /* a feature vector for each sample; distances are between these */
  kr_sharded structures; /* a record for each sample, where the kernel needs more; else empty */
  int64_t *ids;          /* each record's place in the training data */
  kr_operator *op;       /* on the structures if there are any, else on the records */
  kr_rows rows;          /* of the kernel matrix */
  /* For the form `local` */
  int64_t neighbors;      /* that each prediction is fitted to */
  kr_graph *graph;        /* of the records, or NULL */
  kr_operator *distances; /* to search with */
  /* The arrays are whole on every rank. */
  double *coefficients; /* rows x labels */
  double *ridge;        /* what each row added to the diagonal */
  double reach;         /* a sample farther than this from the training samples is extrapolated */
  json_t *history;      /* how it was made */
  json_t *calibration;  /* of study/variance.h, or NULL */
  kr_pool pool;
};

static inline const kr_kind *kr_kind_of(const kr_model *model) {
  return model->encoder.representation.kind;
}

static inline bool kr_fits_gradients(const kr_model *model) {
  return model->fits_forces || model->fits_virial;
}

/* Whether a prediction has a part for each atom. */
static inline bool kr_pools_atoms(const kr_model *model) {
  return model->encoder.representation.pooling != KR_WHOLE_SAMPLE;
}

/* Whether the records are feature vectors, unlike the rows of a kernel that the user computed. */
static inline bool kr_has_distances(const kr_model *model) {
  return model->encoder.metric != KR_PRECOMPUTED;
}

/* What is to be learnt, on every rank. Starts as `{}`. */
typedef struct {
  double *values;     /* rows x labels, less the baselines */
  double *weights;    /* a row's ridge is lambda over this */
  double *components; /* zero for a label's row, -1 for a virial's; else the Cartesian forces that
                         it stands for */
  double *omitted; /* without forces: as `values`, for the labels that those leave out as zeros */
  /* With forces: each sample's energy less the baseline, NaN if it has none or no weight */
  const double *energies, *sample_weights;
  kr_pool pool;
} kr_targets;
