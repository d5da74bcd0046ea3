/* Samples in memory, as they were read: one record each, in input order, dealt over the ranks. */
#ifndef KR_DATA_DATA_H
#define KR_DATA_DATA_H

#include "base/memory.h"
#include "data/spread.h"

/* A column that weighs some of a sample's labels, as other fitting programs write them. */
typedef struct {
  int64_t column;
  unsigned quantities; /* a bit for each kr_quantity that it weighs */
  bool is_uncertainty; /* the weight is its inverse square */
  double typical;      /* the value that stands for a weight of 1 */
} kr_weight_key;

enum { KR_MOST_WEIGHT_KEYS = 12 };
/* An uncertainty this large, in any unit of energy, says that a value is not to be used. */
constexpr double KR_VOID_UNCERTAINTY = 100;

/* What reading has found out from the options and from all the values: see data/findings.h. It
 * holds for every selection of the samples, and is never stored. An index is -1 for none. */
typedef struct {
  int64_t stress, virial; /* the arrays that go with the label */
  int64_t label;          /* a table's column, where the names leave a doubt */
  int64_t row_number;     /* the column, or the feature of a matrix, that numbers the rows */
  int64_t lowest;         /* the place of the structure with the lowest energy */
  bool sizes_vary;        /* the structures differ in their numbers of atoms, free atoms aside */
  bool trusts_all;        /* nothing is left out on suspicion */
  int weight_key_count;
  kr_weight_key weight_keys[KR_MOST_WEIGHT_KEYS];
  json_t *placeholders; /* by a label's name: the value that stands for none */
  json_t *ranges;       /* by a label's or an array's name: past these bounds lie outliers */
  json_t *extensive; /* by a label's name, where the values tell: whether it is a sum over atoms */
} kr_findings;

/* What the records mean. The same on every rank. */
typedef struct {
  char *source;           /* the path, for messages */
  const char *place;      /* what a sample's `place` counts: "line" or "sample" (static text) */
  json_t *columns;        /* names of the scalars: a table's columns, or the keys of frames */
  json_t *arrays;         /* names of other numbers: per-atom properties, stress */
  json_t *texts;          /* the strings that text cells refer to */
  int64_t feature_count;  /* of a feature matrix given as such (npz, HDF5, memory), else 0 */
  json_t *representation; /* how `represent` made those features, else NULL */
  json_t *lookup;         /* the index of each column, by its name and by its aliases */
  json_t *kinds;          /* of each column: "number" if any cell is one, else "text" or "empty" */
  json_t *array_units;    /* by an array's name, as its file states them; or NULL */
  json_t *atom_arrays;    /* by the name of an array of atoms: its type and width, as in "R:3" */
  json_t *forces;         /* the name of the array that goes with the label, if that is settled */
  json_t *attached;       /* the names of the columns from a label file, or NULL */
  json_t *parts; /* NULL, or for data from several files or groups: the name and `place` of each */
  bool has_structures;
  bool is_table;             /* its columns are its features */
  const char *energy_unit;   /* a name from data/units.h, or NULL if unknown */
  bool assumes_angstrom;     /* neither the file nor an option gave the unit */
  double length_in_angstrom; /* of the input's unit; positions are already converted */
  kr_findings findings;
} kr_schema;

struct kr_data {
  kr_schema schema;
  kr_spread samples;
};

/* In data of several parts, a place is the part's number times this, plus the place in it. */
constexpr int64_t KR_PART_STEP = INT64_C(1) << 32;

/* A view of one record. Positions and the cell are finite and in angstrom, and features are finite.
 * Arrays keep the units of the input. */
typedef struct {
  int64_t place; /* from 1 */
  int64_t atom_count;
  const double *numbers;   /* 1 to KR_LAST_ELEMENT */
  const double *positions; /* atom_count x 3 */
  const double *cell;      /* three row vectors, or NULL */
  int periodic;            /* bit i: periodic along vector i */
  const double *features;  /* schema.feature_count */
  int64_t column_count;    /* later columns of the schema are missing from this sample */
  const double *columns;   /* numbers, or NaNs that stand for a missing or a text cell */
  int64_t array_length;
  const double *arrays; /* for each array: its index in the schema, its length, its values */
} kr_sample;

/* Sample `index` of this rank. */
kr_sample kr_data_sample(const kr_data *data, int64_t index);

/* A number that is equal for samples of one formula, and almost surely differs otherwise. */
double kr_formula_key(const kr_sample *sample);

/* Fails locally with "PATH, line N: " and the text. */
bool kr_fail_at(kr_context *context, const kr_data *data, const kr_sample *sample,
                const char *format, ...) KR_PRINTF(4);

/* Collective. The samples order[0], order[1], ... in even shares. Every rank passes that list;
 * NULL stands for 0, 1, 2, ... */
bool kr_data_select(kr_context *context, const kr_data *data, const int64_t *order, int64_t count,
                    kr_data **selection);

/* Collective. As kr_data_select, but each rank gets them all, for use in kr_context_alone. */
bool kr_data_replicate(kr_context *context, const kr_data *data, const int64_t *order,
                       int64_t count, kr_data **copy);

/* Collective. As kr_data_select, but each team of base/team.h gets them all. */
bool kr_data_deal(kr_context *context, const kr_data *data, const int64_t *order, int64_t count,
                  kr_context *team, kr_data **copy);

/* Collective. For all samples, on every rank: the atoms before each, and the total. NULL on
 * failure. */
int64_t *kr_data_atom_starts(kr_context *context, kr_pool *pool, const kr_data *data);

/* Collective. A hash of the samples and their order, the same on any number of ranks. */
int64_t kr_data_fingerprint(const kr_context *context, const kr_data *data);

/* Collective. Samples, elements, atoms, features, columns and units, for `info`. NULL on failure.
 */
json_t *kr_data_describe(kr_context *context, const kr_data *data, const kr_options *options);

#endif
