/* From the paths that users give to the files that they mean. */
#pragma once

#include "base/context.h"

/* Collective. The paths, with each folder's data files in its place. NULL on failure, as
 * when one is the folder `checkpoint`. */
json_t *kr_list_inputs(kr_context *context, const char *const *paths, int64_t count,
                       const char *checkpoint);

/* Whether reading `input` reads the file `path`, or would once that is written. */
bool kr_is_read_by(const char *path, const char *input);

/* The length of the file's name in "FILE" or, unless there is a file of that whole name, in
 * "FILE:PART". */
size_t kr_file_length(const char *path);
