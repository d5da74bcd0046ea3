/* The one table of options. The command line, the checks, Python and the manual all read it. */
#pragma once

#include "kernridge.h"

typedef enum {
  KR_PROGRAM_OPTION,
  KR_TEXT_OPTION,
  KR_LIST_OPTION,
  KR_FLAG_OPTION,
  KR_POSITIVE_OPTION,
  KR_SIGNED_OPTION,
  KR_COUNT_OPTION,
  KR_INDEX_OPTION,
  KR_BYTES_OPTION,
  KR_DURATION_OPTION
} kr_option_type;

typedef struct {
  const char *name, *value; /* as in kr_option_info, as are the last two */
  struct {
    kr_option_type type;
    size_t offset; /* in kr_options */
    double most;
  } field;
  const char *topics, *help;
} kr_option;

extern const kr_option kr_option_table[];
extern const int kr_option_count;
