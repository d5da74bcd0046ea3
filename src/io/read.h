/* Reading samples from a file of any format. */
#ifndef KR_IO_READ_H
#define KR_IO_READ_H

#include "data/data.h"

/* Collective. kr_data_read_files for use inside another public call. */
bool kr_read(kr_context *context, const char *const *paths, int64_t count,
             const kr_options *options, kr_data **data);

/* Collective. False for a missing file too. Never fails. */
bool kr_is_hdf5(kr_context *context, const char *path);

#endif
