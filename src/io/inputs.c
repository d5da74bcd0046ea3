#include "io/inputs.h"

#include "base/comm.h"
#include "io/formats.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_data_name(const char *path) {
  static const char *const extensions[] = {".xyz",       ".extxyz", ".csv",    ".tsv", ".xyz.gz",
                                           ".extxyz.gz", ".csv.gz", ".tsv.gz", ".npz", ".npy",
                                           ".h5",        ".hdf5",   nullptr};
  return *basename(path) != '.' && kr_has_extension(path, extensions);
}

size_t kr_file_length(const char *path) {
  struct stat entry;
  char file[PATH_MAX];
  for (const char *colon = strchr(path, ':'); colon && stat(path, &entry) != 0;
       colon = strchr(colon + 1, ':')) {
    snprintf(file, sizeof file, "%.*s", (int)(colon - path), path);
    if (stat(file, &entry) == 0 && S_ISREG(entry.st_mode))
      return (size_t)(colon - path);
  }
  return strlen(path);
}

static int is_data(const struct dirent *entry) {
  return entry->d_type != DT_DIR && is_data_name(entry->d_name);
}

/* A name need not be UTF-8, so the list holds bytes. */
static void add_folder(kr_context *context, const char *folder, json_t *files) {
  struct dirent **entries = nullptr;
  int count = scandir(folder, &entries, is_data, versionsort);
  if (count <= 0)
    kr_fail(context, KR_ERROR_INPUT, "%s is a folder%s%s", folder,
            count ? " that cannot be read: " : "",
            count ? strerror(errno)
                  : " without files that end in .xyz, .extxyz, .csv, .tsv, .npz, .npy, .h5 or "
                    ".hdf5; name the data files");
  for (int i = 0; i < count; i++) {
    char path[PATH_MAX + 256];
    snprintf(path, sizeof path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
             entries[i]->d_name);
    json_array_append_new(files, json_string_nocheck(path));
    free(entries[i]);
  }
  free(entries);
}

static bool same_entry(const char *left, const char *right) {
  struct stat a, b;
  return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

static const char *folder_of(const char *path, char folder[PATH_MAX]) {
  snprintf(folder, PATH_MAX, "%.*s.", (int)(basename(path) - path), path);
  return folder;
}

/* Also of files that are yet to be written. */
static bool same_file(const char *left, const char *right) {
  char a[PATH_MAX], b[PATH_MAX];
  return strcmp(left, right) == 0 || same_entry(left, right) ||
         (*basename(left) && strcmp(basename(left), basename(right)) == 0 &&
          same_entry(folder_of(left, a), folder_of(right, b)));
}

static bool is_in_folder(const char *path, const char *folder) {
  char own[PATH_MAX];
  bool found = is_data_name(path) && same_file(folder_of(path, own), folder);
  DIR *listing = found || access(path, F_OK) != 0 ? nullptr : opendir(folder);
  for (const struct dirent *entry; listing && !found && (entry = readdir(listing));) {
    snprintf(own, sizeof own, "%s/%s", folder, entry->d_name);
    found = entry->d_type != DT_REG && is_data(entry) && same_file(own, path); /* a link */
  }
  if (listing)
    closedir(listing);
  return found;
}

bool kr_is_read_by(const char *path, const char *input) {
  char file[PATH_MAX];
  snprintf(file, sizeof file, "%.*s", (int)kr_file_length(input), input);
  return same_file(path, file) || is_in_folder(path, input);
}

json_t *kr_list_inputs(kr_context *context, const char *const *paths, int64_t count,
                       const char *checkpoint) {
  json_t *files = json_array();
  if (count < 1)
    kr_fail(context, KR_ERROR_ARGUMENT, "no data file is named");
  for (int64_t i = 0; i < count; i++) {
    struct stat entry;
    if (checkpoint && same_file(checkpoint, paths[i]))
      kr_fail(context, KR_ERROR_ARGUMENT,
              "the checkpoint would become part of the input %s; give it a folder of its own",
              paths[i]);
    else if (stat(paths[i], &entry) == 0 && S_ISDIR(entry.st_mode))
      add_folder(context, paths[i], files);
    else
      json_array_append_new(files, json_string_nocheck(paths[i]));
  }
  int64_t listed = (int64_t)json_array_size(files);
  if (kr_largest(context, listed) != -kr_largest(context, -listed))
    kr_fail(context, KR_ERROR_INPUT,
            "the ranks do not see the same files in %s; put the data on a shared file system",
            paths[0]);
  if (kr_agree(context))
    return files;
  json_decref(files);
  return nullptr;
}
