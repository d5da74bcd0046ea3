/* Reading samples from a file of any format. */
#pragma once

#include "data/data.h"

/* Collective. kr_data_read_files for use inside another public call. */
bool kr_read(kr_context *context, const char *const *paths, int64_t count,
             const kr_options *options, kr_data **data);
