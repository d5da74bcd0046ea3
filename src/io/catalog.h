/* A user's file of named arrays, be it npz or HDF5, and the samples that their names describe. */
#pragma once

#include "io/formats.h"

enum { KR_MAX_DIMENSIONS = 4, KR_MAX_ARRAYS = 4000000 };

/* Two of the reasons for skipping an array. */
#define KR_NOT_NUMBERS "it is no plain array of numbers; save it as floats"
#define KR_BROKEN_LINK "it links to something that is missing or unreadable; restore that"

/* An array of numbers. */
typedef struct {
  char *path; /* with its groups, as in "train/X" */
  int dimensions;
  int64_t shape[KR_MAX_DIMENSIONS];
  bool is_whole;     /* the file has the bytes that the shape claims */
  uint64_t identity; /* equal for several links to one array; zero if the format has none */
} kr_entry;

/* Starts as `{}`, with `read`, `file` and `can_seek` set. The same on every rank. */
typedef struct {
  int64_t count;
  kr_entry *entries;
  json_t *texts;   /* single strings by path; "PATH units" is the attribute `units` of an array */
  json_t *skipped; /* for each array that holds no usable numbers, by path: why */
  /* Collective. This rank's rows of an entry, in row-major order. */
  bool (*read)(kr_context *context, void *file, const kr_entry *entry, int64_t first, int64_t count,
               double *values);
  void *file;
  bool can_seek;        /* else each entry is read in one call */
  bool is_group;        /* one of many, in which a matrix is not split into columns */
  bool holds_labels;    /* every array gives columns */
  const char *features; /* the path of the features or the labels, if that is given */
} kr_catalog;

/* These three are local. The catalogue copies the path. */
bool kr_catalog_add(kr_context *context, const kr_schema *schema, kr_catalog *catalog,
                    const kr_entry *entry);
void kr_catalog_add_text(kr_catalog *catalog, const char *path, const char *text);
void kr_catalog_skip(kr_catalog *catalog, const char *path, const char *reason);
void kr_catalog_release(kr_catalog *catalog);

/* The values in one row, or in all rows; saturates instead of overflowing. */
int64_t kr_entry_size(const kr_entry *entry, int first_dimension);

/* What an entry is to the samples. The roles before KR_COLUMNS have one entry at most. */
typedef enum {
  KR_FEATURES,
  KR_POSITIONS,
  KR_NUMBERS,
  KR_ATOM_COUNTS,
  KR_CELL,
  KR_PBC,
  KR_COLUMNS,
  KR_ARRAY,
  KR_ATOM_ARRAY,
  KR_UNUSED
} kr_role;

typedef struct {
  const kr_entry *entry;
  kr_role role;
  bool is_shared; /* one value for all the samples */
  int64_t width;  /* values for each sample */
} kr_use;

/* Local. Gives each entry its use, and fills the schema: columns and arrays are in the order of the
 * entries. Returns the number of samples, or -1 after a failure. */
int64_t kr_catalog_interpret(kr_context *context, const kr_catalog *catalog, kr_use *uses,
                             kr_schema *schema);

/* Collective. Each rank reads its own share of the first `limit` samples. */
void kr_catalog_read(kr_context *context, const kr_catalog *catalog, int64_t limit, kr_data *data);

/* Collective. The same for the part that is asked for, or else for each group of structures in
 * turn. True if that has left the positions in angstrom. */
bool kr_catalog_read_parts(kr_context *context, const kr_catalog *catalog, kr_request request,
                           kr_data *data);

/* Local. Fails if the file's `skipped` arrays under `prefix` include one that the samples would
 * have used: else another array would be learnt in its place, or some samples be left out. */
void kr_check_skipped(kr_context *context, const kr_catalog *catalog, const char *prefix,
                      bool joins, const kr_options *options, const kr_schema *schema);

bool kr_entry_holds_positions(const kr_entry *entry);
bool kr_entry_holds_cells(const kr_entry *entry);
