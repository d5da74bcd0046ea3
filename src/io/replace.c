#include "io/replace.h"

#include "base/call.h"
#include "base/memory.h"
#include "data/names.h"
#include "io/read.h"
#include "io/store.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
  char text[32];
} kind_name;

bool kr_is_results_kind(const char *kind) {
  return kr_is_one_of(kind, (const char *[]){"predictions", "selection", "neighbors", nullptr});
}

/* Files of one family may replace each other. */
static kind_name family_of(const char *kind) {
  bool is_derived =
      kr_is_results_kind(kind) || strcmp(kind, "matrix") == 0 || strcmp(kind, "features") == 0;
  kind_name family;
  snprintf(family.text, sizeof family.text, "%s", is_derived ? "results" : kind);
  return family;
}

/* By the start of a file: the kind of text that we wrote, or NULL. */
static const char *kind_of_text(const char *start) {
  static const char *const marks[][2] = {{"prediction[,\n]*", "results"},
                                         {"index,distance\n*", "results"},
                                         {"index,variance\n*", "results"},
                                         {"neighbor,distance\n*", "results"},
                                         {"neighbor_1,*", "results"},
                                         {"* kernridge_format=? pbc=*", "results"},
                                         {"*<meta name='kernridge_format'*", "report"},
                                         {"*\n# kernridge_format=*", "job"}};
  for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
    if (fnmatch(marks[i][0], start, 0) == 0)
      return marks[i][1];
  return nullptr;
}

/* A kind of ours, "data", or "" for a file that is absent or holds nothing that we can read. */
static kind_name kind_of_file(kr_context *alone, const char *path) {
  enum { START_BYTES = 2 << 20 }; /* the comment of a frame may hold a Hessian */
  kr_store *store = nullptr;
  kr_data *data = nullptr;
  kind_name kind = {};
  struct stat entry;
  FILE *file = stat(path, &entry) == 0 && S_ISREG(entry.st_mode) ? fopen(path, "rbe") : nullptr;
  int64_t length = file ? kr_min(entry.st_size, START_BYTES) : 0;
  char *start = length ? kr_allocate(alone, length + 1, 1) : nullptr;
  if (start && fread(start, 1, (size_t)length, file)) {
    if (kr_is_hdf5(alone, path))
      kind = family_of(!kr_store_open(alone, path, &store) ? ""
                       : *kr_store_kind(store)             ? kr_store_kind(store)
                                                           : "data");
    else if (kind_of_text(start))
      kind = family_of(kind_of_text(start));
    else if (strncmp(start, "PK\3\4", 4) == 0 || strncmp(start, "\x93NUMPY", 6) == 0 ||
             kr_read(alone, &path, 1, &(kr_options){.limit = 1}, &data))
      kind = family_of("data");
  }
  if (file)
    fclose(file);
  kr_free(start);
  kr_store_close(store);
  kr_data_destroy(&data);
  return kind;
}

bool kr_may_replace(kr_context *context, const char *path, const char *kind) {
  kr_context alone = kr_context_alone(context);
  kind_name held = kind_of_file(&alone, path), wanted = family_of(kind);
  if (!kr_pass_on_trouble(context, &alone))
    return false;
  return !*held.text || strcmp(held.text, wanted.text) == 0 ||
         kr_fail(context, KR_ERROR_ARGUMENT,
                 "the output %s is a %s file, which a %s file does not replace; give the output "
                 "another name, or delete that file",
                 path, held.text, wanted.text);
}

kr_status kr_check_replacing(kr_context *context, const char *path, const char *kind) {
  if (!kr_begin(context, nullptr))
    return context->status;
  if (context->rank == 0)
    kr_may_replace(context, path, kind);
  kr_agree(context);
  return context->status;
}
