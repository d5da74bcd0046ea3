/* Making data: for readers, which fill a schema and append records. */
#ifndef KR_DATA_SCHEMA_H
#define KR_DATA_SCHEMA_H

#include "data/data.h"

#include <stdarg.h>

/* The name that pandas gives a first column without one: its row numbers, and so no feature. */
#define KR_INDEX_COLUMN "Unnamed: 0"

/* Of structures. Free text can make up a key in every frame, as the SMILES CC=O does; later ones
 * are dropped. */
enum { KR_MOST_KEYS = 1024, KR_MOST_KEYS_OF_TEXT = 64 };

/* Collective. Data without samples or columns, in the units that the options state, if any. Until
 * kr_data_finish, an unknown length unit is 0. NULL on failure. */
kr_data *kr_data_start(kr_context *context, const char *source, const kr_options *options);

/* Collective. Numbers the samples, converts their lengths to angstrom unless `in_angstrom` says
 * that they are, and learns the kinds of the columns. Destroys the data if any rank has failed. */
bool kr_data_finish(kr_context *context, kr_data **data, bool in_angstrom);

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

#endif
