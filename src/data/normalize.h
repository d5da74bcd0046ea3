/* Bringing freshly read data to our conventions: which samples, labels and forces count, and their
 * units. */
#pragma once

#include "data/data.h"

/* The array of three numbers after an atom's position in plain XYZ. */
#define KR_UNLABELLED_ARRAY "columns"

/* The name of an array that has given way to another. */
#define KR_UNUSED_ARRAY "unused"

/* Collective, as are all. The steps here and in data/findings.h, as the options ask. A failure
 * destroys the data. */
bool kr_normalize(kr_context *context, const kr_options *options, kr_data **data);

/* Makes the array that is meant the one that kr_forces_find gives, and brings it and the stress to
 * the data's units. Notes a choice that is still open. */
bool kr_normalize_forces(kr_context *context, const kr_options *options, kr_data *data);

/* Notes it if lengths without a unit look like bohr. */
void kr_note_doubtful_lengths(const kr_context *context, const kr_data *data);

/* Makes whole each molecule that is not periodic, but is cut by the walls of its cell. */
bool kr_unwrap_molecules(kr_context *context, kr_data *data);

/* Leaves out the samples that the option `only` does not name. */
bool kr_keep_only(kr_context *context, const char *rule, kr_data **data);

/* Leaves out the samples for which a label is missing or NaN. */
bool kr_skip_missing(kr_context *context, const kr_options *options, kr_data **data);

/* Adds the columns of `labels` to the samples with the same numbers. A lone column without a name
 * takes the place of the label. */
bool kr_attach_labels(kr_context *context, const kr_options *options, kr_data **data,
                      const kr_data *labels);
