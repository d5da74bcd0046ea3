/* NumPy's .npy, and .npz: a zip archive of those. Each rank streams the arrays, and keeps its own
 * rows.
 */
#include "base/memory.h"
#include "data/schema.h"
#include "io/formats.h"
#include "io/npy.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zip.h>

enum { BLOCK = 8192, MAX_TEXT = 256 };

typedef struct {
  const kr_schema *schema;
  const char *path;
  zip_t *zip; /* NULL for one array alone */
  unsigned char bytes[BLOCK * sizeof(long double)];
  double values[BLOCK];
} archive;

/* One of the two is open, or after a failure neither. */
typedef struct {
  zip_file_t *zipped;
  FILE *plain;
} array_file;

static array_file open_member(const archive *self, const char *name) {
  char member[KR_MESSAGE_SIZE + 8];
  snprintf(member, sizeof member, "%s.npy", name);
  return self->zip ? (array_file){zip_fopen(self->zip, member, 0), nullptr}
                   : (array_file){nullptr, fopen(self->path, "rbe")};
}

static bool read_bytes(array_file member, void *bytes, int64_t size) {
  return member.zipped
             ? zip_fread(member.zipped, bytes, (zip_uint64_t)size) == size
             : member.plain && fread(bytes, 1, (size_t)size, member.plain) == (size_t)size;
}

/* Leaves the member at its first value. Returns the bytes before that, or 0 if they are malformed.
 */
static int64_t read_header(archive *self, array_file member, kr_npy_header *header) {
  unsigned char *bytes = self->bytes;
  if (!read_bytes(member, bytes, 10) || memcmp(bytes, "\x93NUMPY", 6) != 0)
    return 0;
  bool is_long = bytes[6] > 1;
  int64_t length = bytes[8] | bytes[9] << 8;
  if ((is_long && (!read_bytes(member, bytes, 2) || bytes[0] || bytes[1])) ||
      !read_bytes(member, bytes, length))
    return 0;
  bytes[length] = '\0';
  return kr_npy_parse_header((char *)bytes, header) ? (is_long ? 12 : 10) + length : 0;
}

static bool fail_on_member(kr_context *context, const archive *self, const char *name) {
  return kr_fail_in(context, self->schema, 0,
                    "the array '%s' is truncated or damaged; copy or save the file again", name);
}

static void close_member(array_file member) {
  if (member.zipped)
    zip_fclose(member.zipped);
  if (member.plain)
    fclose(member.plain);
}

/* `room` is the most bytes that it can hold. */
static void add_member(kr_context *context, archive *self, char *name, double room,
                       kr_catalog *catalog) {
  char text[MAX_TEXT + 1];
  array_file member = open_member(self, name);
  kr_npy_header header;
  int64_t offset = read_header(self, member, &header);
  if (!offset) {
    fail_on_member(context, self, name);
  } else if (kr_npy_is_numeric(&header) && header.dimensions >= 1 &&
             header.dimensions <= KR_MAX_DIMENSIONS) {
    kr_entry entry = {.path = name, .dimensions = header.dimensions};
    memcpy(entry.shape, header.shape, sizeof entry.shape);
    double size = (double)offset + (double)kr_entry_size(&entry, 0) * (double)header.item_size;
    entry.is_whole = size <= room;
    kr_catalog_add(context, self->schema, catalog, &entry);
  } else if (strchr("US", header.kind) &&
             (!header.dimensions || (header.dimensions == 1 && header.shape[0] == 1)) &&
             header.item_size <= MAX_TEXT && read_bytes(member, self->bytes, header.item_size)) {
    kr_npy_text(&header, self->bytes, text);
    kr_catalog_add_text(catalog, name, text);
  } else {
    kr_catalog_skip(catalog, name,
                    header.kind == 'O' ? "it is pickled, so never loaded; save it as floats"
                                       : KR_NOT_NUMBERS);
  }
  close_member(member);
}

/* The place in a row-major row of the column that comes `column`th in column-major order. */
static int64_t transposed(const kr_entry *entry, int64_t column) {
  int64_t place = 0;
  for (int i = 1; i < entry->dimensions; column /= entry->shape[i++])
    place = place * entry->shape[i] + column % entry->shape[i];
  return place;
}

/* Reads `count` values into every `stride`th place, or past them if `values` is NULL. */
static bool stream(archive *self, array_file member, const kr_npy_header *header, int64_t count,
                   double *values, int64_t stride) {
  for (int64_t done = 0; done < count; done += BLOCK) {
    int64_t block = kr_min(BLOCK, count - done);
    if (!read_bytes(member, self->bytes, block * header->item_size))
      return false;
    if (values)
      kr_npy_convert(header, self->bytes, block, self->values);
    for (int64_t i = 0; values && i < block; i++)
      values[(done + i) * stride] = self->values[i];
  }
  return true;
}

static bool read_rows(kr_context *context, void *file, const kr_entry *entry, int64_t first,
                      int64_t count, double *values) {
  archive *self = file;
  array_file member = open_member(self, entry->path);
  kr_npy_header header;
  int64_t width = kr_entry_size(entry, 1), after = entry->shape[0] - first - count;
  bool ok = read_header(self, member, &header) && kr_npy_is_numeric(&header);
  if (ok && !header.is_column_major)
    ok = stream(self, member, &header, first * width, nullptr, 0) &&
         stream(self, member, &header, count * width, values, 1);
  for (int64_t j = 0; ok && header.is_column_major && j < width; j++)
    ok = stream(self, member, &header, first + (j ? after : 0), nullptr, 0) &&
         stream(self, member, &header, count, values + transposed(entry, j), width);
  /* Reading past the last row makes libzip compare the checksum. */
  if (!ok || (!after && member.zipped && zip_fread(member.zipped, self->bytes, 1) < 0))
    fail_on_member(context, self, entry->path);
  close_member(member);
  return kr_agree(context);
}

static int compare_paths(const void *left, const void *right) {
  return strcmp(((const kr_entry *)left)->path, ((const kr_entry *)right)->path);
}

static void list_members(kr_context *context, archive *self, double file_size,
                         kr_catalog *catalog) {
  self->zip = zip_open(self->path, ZIP_RDONLY, nullptr);
  if (!self->zip) {
    kr_fail_in(context, self->schema, 0,
               "the npz archive is truncated or damaged; copy or save it again");
    return;
  }
  zip_int64_t count = zip_get_num_entries(self->zip, 0);
  bool has_groups = false;
  for (zip_int64_t i = 0; i < count && context->status == KR_OK; i++) {
    zip_stat_t member;
    char name[KR_MESSAGE_SIZE];
    if (zip_stat_index(self->zip, (zip_uint64_t)i, 0, &member) != 0 ||
        !kr_has_extension(member.name, (const char *[]){".npy", nullptr}))
      continue;
    snprintf(name, sizeof name, "%.*s", (int)(strlen(member.name) - strlen(".npy")), member.name);
    has_groups |= strchr(name, '/') != nullptr;
    add_member(context, self, name,
               fmin((double)member.size,
                    fmin((double)member.comp_size, file_size) *
                        (member.comp_method == ZIP_CM_STORE ? 1 : KR_BEST_COMPRESSION)),
               catalog);
  }
  if (has_groups && catalog->count) /* as in HDF5, so that each group's arrays stand together */
    qsort(catalog->entries, (size_t)catalog->count, sizeof *catalog->entries, compare_paths);
  if (!catalog->count && !catalog->skipped)
    kr_fail_in(context, self->schema, 0,
               "this zip archive holds no NumPy arrays; unpack it, or save a spreadsheet as CSV");
}

bool kr_read_numpy(kr_context *context, kr_request request, bool is_archive, kr_data *data) {
  archive *self = kr_allocate(context, 1, sizeof *self);
  kr_catalog catalog = {.read = read_rows, .file = self};
  struct stat file;
  double size = stat(request.file, &file) == 0 ? (double)file.st_size : 0;
  if (self) {
    self->schema = &data->schema;
    self->path = request.file;
    if (is_archive)
      list_members(context, self, size, &catalog);
    else
      add_member(context, self, (char[]){"X"}, size, &catalog);
  }
  bool in_angstrom = kr_catalog_read_parts(context, &catalog, request, data);
  kr_catalog_release(&catalog);
  if (self && self->zip)
    zip_discard(self->zip);
  kr_free(self);
  return in_angstrom;
}
