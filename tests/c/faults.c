#include "faults.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/types.h>

fault_plan fault;

static bool fails(fault_kind kind) {
  if (kind != fault.kind)
    return false;
  fault.calls++;
  if (!fault.failing || fault.calls < fault.failing ||
      (fault.calls > fault.failing && !fault.is_lasting))
    return false;
  errno = kind == WRITING ? ENOSPC : ENOMEM;
  return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names
#define WRAP(kind, type, name, failure, parameters, arguments)                                     \
  type __real_##name parameters;                                                                   \
  type __wrap_##name parameters {                                                                  \
    return fails(kind) ? failure : __real_##name arguments;                                        \
  }

WRAP(WRITING, ssize_t, pwrite, -1, (int f, const void *b, size_t n, off_t at), (f, b, n, at))
WRAP(WRITING, int, ftruncate, -1, (int f, off_t size), (f, size))
WRAP(WRITING, int, fallocate, -1, (int f, int mode, off_t at, off_t size), (f, mode, at, size))
WRAP(WRITING, int, fsync, -1, (int f), (f))
WRAP(WRITING, int, fdatasync, -1, (int f), (f))
WRAP(WRITING, int, rename, -1, (const char *from, const char *to), (from, to))
WRAP(WRITING, int, mkdir, -1, (const char *path, mode_t mode), (path, mode))
WRAP(WRITING, int, open, -1, (const char *path, int flags, mode_t mode), (path, flags, mode))

WRAP(ALLOCATING, int, posix_memalign, ENOMEM, (void **out, size_t line, size_t n), (out, line, n))
WRAP(ALLOCATING, void *, mmap, MAP_FAILED,
     (void *at, size_t n, int how, int flags, int f, off_t from), (at, n, how, flags, f, from))
WRAP(ALLOCATING_JSON, void *, malloc, nullptr, (size_t n), (n))
WRAP(ALLOCATING, void *, calloc, nullptr, (size_t n, size_t size), (n, size))
WRAP(ALLOCATING, void *, realloc, nullptr, (void *old, size_t n), (old, n))
WRAP(ALLOCATING, char *, strdup, nullptr, (const char *text), (text))
WRAP(ALLOCATING, char *, strndup, nullptr, (const char *text, size_t n), (text, n))
WRAP(ALLOCATING, int, memfd_create, -1, (const char *name, unsigned flags), (name, flags))
WRAP(ALLOCATING, FILE *, open_memstream, nullptr, (char **text, size_t *size), (text, size))
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
