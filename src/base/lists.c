#include "base/lists.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool kr_next_item(const char **rest, kr_word *word) {
  const char *start = *rest + strspn(*rest, ", ");
  size_t length = strcspn(start, ",");
  *rest = start + length;
  while (length && start[length - 1] == ' ')
    length--;
  snprintf(word->text, sizeof word->text, "%.*s", (int)length, start);
  return length > 0;
}

static int compare_numbers(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Returns their number, or 0 if the text is anything else. */
static int read_numbers(const char *text, char separator, int most, double *values) {
  for (int count = 0; count < most; text++) {
    char *end;
    values[count] = kr_strtod(text, &end);
    text = end + strspn(end, " ");
    if (!(values[count] > 0 && values[count] < 1e150) || (*text && *text != separator))
      return 0;
    count++;
    if (!*text)
      return count;
  }
  return 0;
}

int kr_parse_series(kr_context *context, const char *option, const char *text, int most,
                    double *values) {
  double range[3];
  int count = read_numbers(text, ',', most, values), distinct = 0;
  if (read_numbers(text, ':', 3, range) == 3 && range[2] >= 2 && range[2] <= most &&
      range[2] == floor(range[2]))
    for (; count < range[2]; count++)
      values[count] = count + 1 == range[2]
                          ? range[1]
                          : range[0] * pow(range[1] / range[0], count / (range[2] - 1));
  if (!count)
    kr_fail(context, KR_ERROR_ARGUMENT,
            "--%s takes up to %d numbers above zero, as A,B,C or LOW:HIGH:COUNT; not '%s'", option,
            most, text);
  qsort(values, (size_t)count, sizeof *values, compare_numbers);
  for (int i = 0; i < count; i++)
    if (!distinct || values[i] != values[distinct - 1])
      values[distinct++] = values[i];
  return distinct;
}

bool kr_mark_range(kr_context *context, const char *option, const char *text, int64_t count,
                   bool *marks) {
  char *end;
  int64_t first = strtoll(text, &end, 10), last = first;
  if (end != text && *end == '-' && end[1])
    last = strtoll(end + 1, &end, 10);
  if (end == text || *end || first < 0 || last < first || last >= count)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "--%s takes indices from 0 to %ld, as N or FIRST-LAST; not '%s'", option,
                   (long)count - 1, text);
  for (int64_t i = first; i <= last; i++)
    marks[i] = true;
  return true;
}

double kr_strtod(const char *text, char **end) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  double value = strtod_l(text, end, plain);
  freelocale(plain);
  return value;
}
