/* What a file leaves open about its structures, as the options and the names settle it. */
#ifndef KR_DATA_SETTLE_H
#define KR_DATA_SETTLE_H

#include "data/data.h"

/* The array of three numbers after an atom's position in plain XYZ. */
#define KR_UNLABELLED_ARRAY "columns"

/* Collective, as are all. Makes the array that is meant the one called "forces", in the data's
 * energy unit per length unit; and notes a choice that is still open. */
bool kr_settle_forces(kr_context *context, const kr_options *options, kr_data *data);

/* Notes it if lengths without a unit look like bohr. */
void kr_note_doubtful_lengths(const kr_context *context, const kr_data *data);

/* Leaves out the samples for which a label is missing or NaN. */
bool kr_skip_missing(kr_context *context, const kr_options *options, kr_data **data);

#endif
