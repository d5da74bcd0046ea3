/* Output files that appear whole or not at all: written beside the target, then renamed. */
#ifndef KR_IO_OUTPUT_H
#define KR_IO_OUTPUT_H

#include "base/context.h"

#include <limits.h>

/* Starts as `{0}`. */
typedef struct {
  char path[PATH_MAX];      /* as the user gave it */
  char temporary[PATH_MAX]; /* the file to write, on every rank */
  char target[PATH_MAX];    /* on rank 0: the path, past symbolic links */
  bool is_open;             /* on rank 0, until it is committed or discarded */
  int descriptor;
  bool is_durable; /* it is on the disk before it is put in place, however large */
} kr_output;

/* Collective. Creates the empty temporary file. */
bool kr_output_start(kr_context *context, const char *path, kr_output *output);

/* Collective. Claims disk space for the first `size` bytes, where the file system can. */
bool kr_output_reserve(kr_context *context, kr_output *output, int64_t size);

/* Collective. Puts the file in place, unless a rank has failed. */
bool kr_output_commit(kr_context *context, kr_output *output);

/* Removes the temporary file, if it is still there. */
void kr_output_discard(kr_output *output);

/* Local. Removes the temporary files for this path that killed runs have left. */
void kr_output_remove_leftovers(const char *path);

/* Fails locally, with the cause that an errno value gives. */
bool kr_output_fail(kr_context *context, const kr_output *output, int error);

#endif
