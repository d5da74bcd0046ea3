#include "io/output.h"

#include "base/call.h"
#include "base/comm.h"
#include "base/random.h"
#include "io/inputs.h"
#include "io/replace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Where locks do not reach other hosts, only its age tells that a file is no longer written. */
enum { SECONDS_UNTIL_STALE = 24 * 3600 };

static bool fail_to_write(kr_context *context, const char *path, int error) {
  const char *cause = error != ENOENT ? strerror(error)
                      : context->rank ? "not every rank sees its folder; use a shared file system"
                                      : "its folder does not exist";
  return kr_fail(context, KR_ERROR_OUTPUT, "cannot write %s: %s", path, cause);
}

/* Fails with errno unless `ok`. */
static bool check(const kr_output *output, bool ok) {
  return ok || fail_to_write(output->context, output->path, errno);
}

static bool find_target(const char *path, kr_output *output) {
  struct stat existing;
  if (!*path)
    return kr_fail(output->context, KR_ERROR_ARGUMENT, "the name of the output is empty");
  if (stat(path, &existing) != 0) {
    memcpy(output->target, output->path, sizeof output->target);
    return check(output, errno == ENOENT);
  }
  if (!S_ISREG(existing.st_mode))
    return kr_fail(output->context, KR_ERROR_OUTPUT, "cannot write %s: it is %s; name a file", path,
                   S_ISDIR(existing.st_mode) ? "a folder" : "a device or a pipe");
  return check(output, access(path, W_OK) == 0 && realpath(path, output->target));
}

typedef struct {
  char folder[PATH_MAX];
  char prefix[32]; /* of the names of a target's temporary files */
  char host[16];   /* what follows it in those of this host */
} temporary_names;

static temporary_names names_for(const char *target) {
  temporary_names names;
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof host - 1);
  snprintf(names.folder, sizeof names.folder, "%.*s.", (int)(basename(target) - target), target);
  snprintf(names.prefix, sizeof names.prefix, ".kernridge-%08x-",
           (unsigned)kr_hash_text(0, basename(target)));
  snprintf(names.host, sizeof names.host, "%08x-", (unsigned)kr_hash_text(0, host));
  return names;
}

/* `own` is what follows the prefix: the host, and the number of the process. */
static bool is_abandoned(int folder, const char *name, const char *own, const char *host) {
  int file = openat(folder, name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  struct stat entry;
  if (file < 0)
    return false;
  bool is_free = flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  bool is_stale = fstat(file, &entry) == 0 && time(nullptr) - entry.st_mtime > SECONDS_UNTIL_STALE;
  close(file);
  bool has_ended = strncmp(own, host, strlen(host)) == 0 &&
                   getpgid((pid_t)strtol(own + strlen(host), nullptr, 16)) < 0 && errno == ESRCH;
  return is_free && (has_ended || is_stale);
}

void kr_output_remove_leftovers(const char *path, bool all) {
  temporary_names names = names_for(path);
  size_t length = strlen(names.prefix);
  DIR *folder = opendir(names.folder);
  int place = folder ? dirfd(folder) : -1;
  for (const struct dirent *entry; place >= 0 && (entry = readdir(folder));)
    if (strncmp(entry->d_name, names.prefix, length) == 0 &&
        (all || is_abandoned(place, entry->d_name, entry->d_name + length, names.host)))
      unlinkat(place, entry->d_name, 0);
  if (folder)
    closedir(folder);
}

static void create_temporary(kr_output *output) {
  temporary_names names = names_for(output->target);
  if (snprintf(output->temporary, sizeof output->temporary, "%s/%s%s%x-%x-%llx.tmp", names.folder,
               names.prefix, names.host, (unsigned)getpid(), (unsigned)gettid(),
               (unsigned long long)(kr_now() * 1e9)) >= (int)sizeof output->temporary) {
    fail_to_write(output->context, output->path, ENAMETOOLONG);
    return;
  }
  kr_output_remove_leftovers(output->target, false);
  /* Never more readable than the file that it replaces. */
  struct stat earlier;
  mode_t mode =
      stat(output->target, &earlier) == 0 ? (earlier.st_mode & DEFFILEMODE) | S_IWUSR : DEFFILEMODE;
  output->lock = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  output->is_owner = check(output, output->lock >= 0);
  if (output->is_owner)
    flock(output->lock, LOCK_EX | LOCK_NB); /* not every file system has locks */
}

bool kr_output_start(kr_context *context, const char *path, const char *kind, kr_output *output) {
  output->context = context;
  snprintf(output->path, sizeof output->path, "%s", path);
  if (context->rank == 0 && !context->status && find_target(path, output) &&
      (!kind || kr_may_replace(context, path, kind)))
    create_temporary(output);
  kr_broadcast(context, output->temporary, sizeof output->temporary, 0);
  return kr_agree(context);
}

static bool open_part(kr_output *output) {
  if (!output->is_open) {
    output->descriptor = open(output->temporary, O_WRONLY | O_CLOEXEC);
    output->is_open = check(output, output->descriptor >= 0);
  }
  return output->is_open;
}

/* On NFS this sends the writes, and reports their errors. */
static void close_part(kr_output *output) {
  if (output->is_open)
    check(output, close(output->descriptor) == 0);
  output->is_open = false;
}

static bool write_fully(int descriptor, int64_t offset, const char *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t written = pwrite(descriptor, bytes + done, size - done, offset + (int64_t)done);
    if (written == 0)
      errno = ENOSPC;
    if (written <= 0 && errno != EINTR)
      return false;
    done += written > 0 ? (size_t)written : 0;
  }
  return true;
}

bool kr_output_write(kr_output *output, int64_t offset, const void *bytes, size_t size) {
  if (!size || output->context->status)
    return output->context->status == KR_OK;
  output->is_written = true;
  if (!open_part(output) || !check(output, write_fully(output->descriptor, offset, bytes, size)))
    return false;
  if (size >= 1 << 20) /* the disk starts now, so that the sync has less to wait for */
    sync_file_range(output->descriptor, offset, (int64_t)size, SYNC_FILE_RANGE_WRITE);
  return true;
}

static ssize_t write_stream(void *user, const char *bytes, size_t size) {
  kr_output *output = user;
  if (!kr_output_write(output, output->length, bytes, size))
    return 0;
  output->length += (int64_t)size;
  return (ssize_t)size;
}

bool kr_output_start_text(kr_context *context, const char *path, const char *kind,
                          kr_output *output) {
  if (kr_output_start(context, path, kind, output) && output->is_owner)
    check(output, (output->stream =
                       fopencookie(output, "w", (cookie_io_functions_t){.write = write_stream})));
  return kr_agree(context);
}

/* The ranks open the file anew afterwards: an NFS client that went by the old size would fill its
 * pages with zeros, over what other nodes have written there. */
bool kr_output_resize(kr_output *output, int64_t size) {
  close_part(output);
  if (kr_agree(output->context) && output->is_owner &&
      check(output, ftruncate(output->lock, size) == 0))
    check(output, fallocate(output->lock, 0, 0, size) == 0 || (errno != ENOSPC && errno != EDQUOT));
  return kr_agree(output->context);
}

static void put_in_place(kr_output *output) {
  struct stat earlier;
  if (stat(output->target, &earlier) == 0)
    fchmod(output->lock, earlier.st_mode & ACCESSPERMS);
  /* This descriptor has been open throughout, so no error of a write escapes it. */
  if (!check(output, fsync(output->lock) == 0 && rename(output->temporary, output->target) == 0))
    return;
  /* Whether or not the new name reaches the disk, a whole file has it. */
  int folder = open(names_for(output->target).folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

bool kr_output_commit(kr_output *output) {
  kr_context *context = output->context;
  if (output->stream)
    check(output, fflush(output->stream) == 0 && !ferror(output->stream));
  if (output->is_written && !output->is_owner && !context->status && open_part(output))
    check(output, fdatasync(output->descriptor) == 0);
  close_part(output);
  if (kr_agree(context) && output->is_owner)
    put_in_place(output);
  kr_output_discard(output);
  return kr_share_failure(context); /* it is too late to cancel */
}

void kr_output_discard(kr_output *output) {
  if (output->stream)
    fclose(output->stream);
  if (output->is_open)
    close(output->descriptor);
  if (output->is_owner) {
    close(output->lock);
    unlink(output->temporary);
  }
  output->stream = nullptr;
  output->is_open = output->is_owner = false;
}

bool kr_append_to_file(kr_context *context, const char *path, const void *bytes, size_t size) {
  bool is_new = access(path, F_OK) != 0;
  int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, DEFFILEMODE);
  if (file < 0)
    return fail_to_write(context, path, errno);
  flock(file, LOCK_EX);
  int64_t end = lseek(file, 0, SEEK_END);
  if (!write_fully(file, end, bytes, size) || fdatasync(file) != 0) {
    fail_to_write(context, path, errno);
    if (ftruncate(file, end) == 0 && is_new && !end)
      unlink(path);
  }
  close(file);
  return context->status == KR_OK;
}

kr_status kr_check_output(kr_context *context, const char *path, const char *const *inputs,
                          int input_count) {
  if (!kr_begin(context, nullptr))
    return context->status;
  for (int i = 0; context->rank == 0 && i < input_count; i++)
    if (inputs[i] && kr_is_read_by(path, inputs[i]))
      kr_fail(
          context, KR_ERROR_ARGUMENT,
          "the output %s would overwrite, or become part of, the input %s; give it another name",
          path, inputs[i]);
  kr_output output = {};
  kr_output_start(context, path, nullptr, &output);
  kr_output_discard(&output);
  return context->status;
}

kr_status kr_write_text(kr_context *context, const char *text, const char *path) {
  if (!kr_begin(context, nullptr))
    return context->status;
  kr_output output = {};
  if (kr_output_start(context, path, nullptr, &output) && output.is_owner)
    kr_output_write(&output, 0, text, strlen(text));
  kr_output_commit(&output);
  return context->status;
}
