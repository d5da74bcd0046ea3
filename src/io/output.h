/* Output files that appear whole or not at all: written beside the target, synced, then renamed. */
#pragma once

#include "base/context.h"

#include <limits.h>
#include <stdio.h>

/* Starts as `{}`, and stays where it was started. */
typedef struct {
  kr_context *context;
  char path[PATH_MAX];      /* as the user gave it */
  char temporary[PATH_MAX]; /* the file to write */
  char target[PATH_MAX];    /* on rank 0: the path, past symbolic links */
  bool is_owner;            /* on rank 0, until it is committed or discarded */
  int lock; /* the owner's descriptor, which tells other jobs that the file is live */
  bool is_open, is_written; /* by this rank: now, and at any time */
  int descriptor;
  FILE *stream;
  int64_t length; /* of what the stream has written */
} kr_output;

/* Collective. Creates the empty temporary file. Unless `kind` is NULL, fails as kr_may_replace. */
bool kr_output_start(kr_context *context, const char *path, const char *kind, kr_output *output);

/* The same for text, which rank 0 then prints to `output->stream`. Errors reach the context. */
bool kr_output_start_text(kr_context *context, const char *path, const char *kind,
                          kr_output *output);

/* Collective. Sets the file's size, and claims its disk space where the file system can. */
bool kr_output_resize(kr_output *output, int64_t size);

/* Local. Each rank may write its own parts of the file. */
bool kr_output_write(kr_output *output, int64_t offset, const void *bytes, size_t size);

/* Collective. Puts the file in place once every rank's parts are on the disk, unless a rank has
 * failed; then discards it. */
bool kr_output_commit(kr_output *output);

/* Local. Removes the temporary file, if it is still there. */
void kr_output_discard(kr_output *output);

/* Local. Removes the temporary files for this path that killed jobs have left: with `all`, also
 * those that may still be written on another host. */
void kr_output_remove_leftovers(const char *path, bool all);

/* Local. Adds to the end of a file that other processes may add to as well: all of it or nothing.
 */
bool kr_append_to_file(kr_context *context, const char *path, const void *bytes, size_t size);
