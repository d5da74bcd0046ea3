#include "io/lines.h"

#include "base/memory.h"
#include "data/schema.h"

#include <errno.h>

enum { READ_SIZE = 256 << 10 };

bool kr_lines_open(kr_context *context, kr_schema *schema, kr_lines *lines) {
  *lines = (kr_lines){.context = context, .schema = schema, .can_rewind = true};
  lines->file = gzopen(schema->source, "rbe");
  if (!lines->file)
    return kr_fail(context, KR_ERROR_INPUT, "cannot read %s: %s", schema->source, strerror(errno));
  gzbuffer(lines->file, READ_SIZE / 4); /* zlib then inflates straight into our buffer */
  lines->buffer = kr_allocate(context, READ_SIZE, 1);
  return lines->buffer != nullptr;
}

void kr_lines_close(kr_lines *lines) {
  if (lines->file)
    gzclose(lines->file);
  kr_free(lines->buffer);
  *lines = (kr_lines){};
}

bool kr_lines_fail(const kr_lines *lines, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  kr_vfail_in(lines->context, lines->schema, lines->number, format, arguments);
  va_end(arguments);
  return false;
}

/* Since 1.3.2, zlib forgets at the next read that a stream was cut short. */
static void keep_error(kr_lines *lines) {
  if (lines->error == Z_OK)
    gzerror(lines->file, &lines->error);
}

static void replace_lone_returns(kr_lines *lines, char *text, char *end) {
  for (; (text = memchr(text, '\r', (size_t)(end - text))); text++) {
    int following = text + 1 < end ? text[1] : gzgetc(lines->file);
    if (following < 0)
      keep_error(lines);
    if (text + 1 == end && following >= 0)
      gzungetc(following, lines->file);
    if (following != '\n')
      *text = '\n';
  }
}

static bool fail_to_read(const kr_lines *lines, int error) {
  if (error == Z_ERRNO)
    return kr_fail(lines->context, KR_ERROR_INPUT, "cannot read %s: %s", lines->schema->source,
                   strerror(errno));
  return kr_lines_fail(lines, "the gzip stream is %s; copy or compress the file again",
                       error == Z_BUF_ERROR ? "truncated" : "damaged");
}

static bool fill(kr_lines *lines) {
  if (!kr_check_in(lines->context))
    return false;
  if (!lines->can_rewind) {
    lines->filled -= lines->line_start;
    lines->next -= lines->line_start;
    memmove(lines->buffer, lines->buffer + lines->line_start, (size_t)lines->filled);
    lines->line_start = 0;
  }
  lines->buffer = kr_grow(lines->context, lines->buffer, lines->filled + READ_SIZE, 1);
  if (!lines->buffer)
    return false;
  char *fresh = lines->buffer + lines->filled;
  int count = gzread(lines->file, fresh, READ_SIZE);
  keep_error(lines);
  if (count <= 0) {
    lines->at_end = true;
    return lines->error == Z_OK || fail_to_read(lines, lines->error);
  }
  if (memchr(fresh, '\0', (size_t)count))
    return kr_fail_in(lines->context, lines->schema, 0,
                      "this is binary data or UTF-16 text; kernridge reads XYZ and CSV in UTF-8 "
                      "(gzipped too), npz and HDF5");
  replace_lone_returns(lines, fresh, fresh + count);
  lines->filled += count;
  return true;
}

bool kr_lines_extend(kr_lines *lines, kr_span *line) {
  const char *end = nullptr;
  for (int64_t searched = 0; lines->context->status == KR_OK;) {
    int64_t left = lines->filled - lines->next;
    end = memchr(lines->buffer + lines->next + searched, '\n', (size_t)(left - searched));
    searched = left;
    if (end || lines->at_end)
      break;
    if (lines->filled - lines->line_start > KR_MAX_LINE)
      return kr_fail_in(lines->context, lines->schema, lines->number + 1,
                        "the line is longer than the limit of %d MiB; use npz or HDF5",
                        KR_MAX_LINE >> 20);
    fill(lines);
  }
  if (lines->context->status != KR_OK || lines->next == lines->filled)
    return false;
  *line = (kr_span){lines->buffer + lines->line_start, end ? end : lines->buffer + lines->filled};
  lines->next = line->end - lines->buffer + (end != nullptr);
  lines->number++;
  if (kr_span_length(*line) >= 3 && memcmp(line->start, "\xef\xbb\xbf", 3) == 0)
    line->start += 3; /* a byte order mark */
  return true;
}

bool kr_lines_next(kr_lines *lines, kr_span *line) {
  lines->line_start = lines->next;
  return kr_lines_extend(lines, line);
}

void kr_lines_rewind(kr_lines *lines) {
  lines->number = lines->line_start = lines->next = 0;
}
