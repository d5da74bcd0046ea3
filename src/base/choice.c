#include "base/choice.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

int kr_choose(kr_context *context, const char *option, const char *word, const void *table,
              int count, size_t row_size) {
  char choices[KR_MESSAGE_SIZE / 2] = "";
  for (int row = 0; row < count; row++) {
    const char *name = *(const char *const *)((const char *)table + (size_t)row * row_size);
    if (strcasecmp(name, word) == 0)
      return row;
    size_t used = strlen(choices);
    snprintf(choices + used, sizeof choices - used, "%s%s", row ? ", " : "", name);
  }
  kr_fail(context, KR_ERROR_ARGUMENT, "unknown %s '%s'; choose from %s", option, word, choices);
  return -1;
}
