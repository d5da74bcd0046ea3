/* Which existing files an output may take the place of. */
#pragma once

#include "base/context.h"

/* Local. Fails if `path` holds a user's data, or a file of ours of another kind: in `-o *.csv` the
 * shell makes the first input the output. `kind` is a store's, or one of kr_check_replacing's. */
bool kr_may_replace(kr_context *context, const char *path, const char *kind);

/* Whether a store of this kind holds results for each sample, which are for other programs. */
bool kr_is_results_kind(const char *kind);
