/* Looking a user's word up in a table. */
#pragma once

#include "base/memory.h"

/* The row whose first member, a string, is `word` in any letter case. Else -1, and a failure that
 * lists the choices of that option. */
int kr_choose(kr_context *context, const char *option, const char *word, const void *table,
              int count, size_t row_size);
#define KR_CHOOSE(context, option, word, table)                                                    \
  kr_choose(context, option, word, table, KR_COUNT(table), sizeof((table)[0]))
