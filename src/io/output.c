#include "io/output.h"

#include "base/comm.h"
#include "base/random.h"
#include "io/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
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

/* How the names of a target's temporary files begin, in its folder. */
static int name_temporary(const char *target, char *name, size_t size) {
  const char *slash = strrchr(target, '/'), *base = slash ? slash + 1 : target;
  return snprintf(name, size, "%.*s.kernridge-%08x-", (int)(base - target), target,
                  (unsigned)kr_hash_text(0, base));
}

void kr_output_remove_leftovers(const char *path) {
  char start[PATH_MAX], name[PATH_MAX + 1];
  name_temporary(path, start, sizeof start);
  char *slash = strrchr(start, '/'), *prefix = slash ? slash + 1 : start;
  snprintf(name, sizeof name, "%.*s.", (int)(prefix - start), start);
  DIR *folder = opendir(name);
  for (const struct dirent *entry; folder && (entry = readdir(folder));)
    if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
      unlinkat(dirfd(folder), entry->d_name, 0);
  if (folder)
    closedir(folder);
}

static void create_temporary(kr_context *context, kr_output *output) {
  char start[PATH_MAX];
  name_temporary(output->target, start, sizeof start);
  /* Unlike mkstemp, this leaves the permissions to the umask. */
  if (snprintf(output->temporary, sizeof output->temporary, "%s%x-%llx.tmp", start,
               (unsigned)getpid(),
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
        ((file.st_size <= LARGEST_SYNCED || output->is_durable) &&
         fdatasync(output->descriptor) != 0) ||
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

kr_status kr_check_output(kr_context *context, const char *path, const char *const *inputs,
                          int input_count) {
  kr_begin(context, NULL);
  for (int i = 0; context->rank == 0 && i < input_count; i++)
    if (inputs[i] && kr_is_read_by(path, inputs[i]))
      kr_fail(
          context, KR_ERROR_ARGUMENT,
          "the output %s would overwrite, or become part of, the input %s; give it another name",
          path, inputs[i]);
  kr_output output = {0};
  kr_output_start(context, path, &output);
  kr_output_discard(&output);
  return context->status;
}

kr_status kr_write_text(kr_context *context, const char *text, const char *path) {
  kr_begin(context, NULL);
  kr_output output = {0};
  if (kr_output_start(context, path, &output) && output.is_open &&
      dprintf(output.descriptor, "%s", text) < 0)
    kr_output_fail(context, &output, errno);
  kr_output_commit(context, &output);
  return context->status;
}
