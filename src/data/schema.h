/* The schema: the names, the units and all else that a data set knows beside its records. */
#pragma once

#include "base/memory.h"

#include <stdarg.h>

/* The name that pandas gives a first column without one: its row numbers, and so no feature. */
#define KR_INDEX_COLUMN "Unnamed: 0"

/* Of structures. Free text can make up a key in every frame, as the SMILES CC=O does; later ones
 * are dropped. */
enum { KR_MOST_KEYS = 1024, KR_MOST_KEYS_OF_TEXT = 64 };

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

/* In data of several parts, a place is the part's number times this, plus the place in it. */
constexpr int64_t KR_PART_STEP = INT64_C(1) << 32;

/* The index of a column, which is added if new. -1 after a local failure. */
int64_t kr_schema_column(kr_context *context, kr_schema *schema, const char *name, size_t length);

/* Takes a unit that the input states at `place` (0 for the whole file). Fails locally if it is
 * unknown, or differs from an option or an earlier statement. */
bool kr_schema_state_energy_unit(kr_context *context, kr_schema *schema, int64_t place,
                                 const char *spelling);
bool kr_schema_state_length_unit(kr_context *context, kr_schema *schema, int64_t place,
                                 const char *spelling);

/* What a reader learned, to store it or to tell other ranks. Taking it in fails locally if it is
 * malformed, or if its units are not those already stated. */
json_t *kr_schema_to_json(const kr_schema *schema);
bool kr_schema_from_json(kr_context *context, kr_schema *schema, json_t *description);

typedef struct {
  const char *source, *word; /* the second is "line" or "sample" */
  int64_t place;
} kr_location;

kr_location kr_locate(const kr_schema *schema, int64_t place);

/* Fails locally with "PATH, line N: " or, for place 0, "PATH: ", and the text. */
bool kr_fail_in(kr_context *context, const kr_schema *schema, int64_t place, const char *format,
                ...) KR_PRINTF(4);
bool kr_vfail_in(kr_context *context, const kr_schema *schema, int64_t place, const char *format,
                 va_list arguments);

/* The copy shares the lists. Local. */
bool kr_schema_copy(kr_context *context, const kr_schema *schema, kr_schema *copy);
void kr_schema_release(kr_schema *schema);
