#include "io/output.h"

#include "base/comm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SYNCED = 1 << 20 };

bool kr_output_fail(kr_context *context, const kr_output *output, int error) {
  return kr_fail(context, KR_ERROR_OUTPUT, "cannot write %s: %s", output->path,
                 error == ENOENT ? "its folder does not exist" : strerror(error));
}

static bool find_target(kr_context *context, const char *path, kr_output *output) {
  struct stat existing;
  if (!*path)
    return kr_fail(context, KR_ERROR_ARGUMENT, "the name of the output is empty");
  if (stat(path, &existing) != 0) {
    memcpy(output->target, output->path, sizeof output->target);
    return errno == ENOENT || kr_output_fail(context, output, errno);
  }
  if (!S_ISREG(existing.st_mode))
    return kr_fail(context, KR_ERROR_OUTPUT, "cannot write %s: it is %s; name a file", path,
                   S_ISDIR(existing.st_mode) ? "a folder" : "a device or a pipe");
  return (access(path, W_OK) == 0 && realpath(path, output->target)) ||
         kr_output_fail(context, output, errno);
}

static void create_temporary(kr_context *context, kr_output *output) {
  const char *slash = strrchr(output->target, '/');
  int folder_length = slash ? (int)(slash + 1 - output->target) : 0;
  /* Unlike mkstemp, this leaves the permissions to the umask. */
  if (snprintf(output->temporary, sizeof output->temporary, "%.*s.kernridge-%x-%llx.tmp",
               folder_length, output->target, (unsigned)getpid(),
               (unsigned long long)(kr_now() * 1e9)) >= (int)sizeof output->temporary) {
    kr_output_fail(context, output, ENAMETOOLONG);
    return;
  }
  output->descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  output->is_open = output->descriptor >= 0 || kr_output_fail(context, output, errno);
}

bool kr_output_start(kr_context *context, const char *path, kr_output *output) {
  snprintf(output->path, sizeof output->path, "%s", path);
  if (context->rank == 0 && find_target(context, path, output))
    create_temporary(context, output);
  kr_broadcast(context, output->temporary, sizeof output->temporary, 0);
  return kr_agree(context);
}

bool kr_output_reserve(kr_context *context, kr_output *output, int64_t size) {
  if (output->is_open && fallocate(output->descriptor, 0, 0, size) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
    kr_output_fail(context, output, errno);
  return kr_agree(context);
}

bool kr_output_commit(kr_context *context, kr_output *output) {
  if (kr_agree(context) && output->is_open) {
    struct stat file;
    if (stat(output->target, &file) == 0)
      fchmod(output->descriptor, file.st_mode & ACCESSPERMS);
    if (fstat(output->descriptor, &file) != 0 ||
        (file.st_size <= LARGEST_SYNCED && fdatasync(output->descriptor) != 0) ||
        rename(output->temporary, output->target) != 0)
      kr_output_fail(context, output, errno);
  }
  kr_output_discard(output);
  return kr_agree(context);
}

void kr_output_discard(kr_output *output) {
  if (!output->is_open)
    return;
  close(output->descriptor);
  unlink(output->temporary);
  output->is_open = false;
}

static bool same_file(const char *left, const char *right) {
  struct stat a, b;
  return strcmp(left, right) == 0 || (stat(left, &a) == 0 && stat(right, &b) == 0 &&
                                      a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

kr_status kr_check_output(kr_context *context, const char *path, const char *const *inputs,
                          int input_count) {
  kr_begin(context, NULL);
  for (int i = 0; context->rank == 0 && i < input_count; i++)
    if (inputs[i] && same_file(path, inputs[i]))
      kr_fail(context, KR_ERROR_ARGUMENT,
              "the output %s would overwrite the input %s; give it another name", path, inputs[i]);
  kr_output output = {0};
  kr_output_start(context, path, &output);
  kr_output_discard(&output);
  return context->status;
}
