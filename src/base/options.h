/* Options from text, for the command line and for bindings; and back. */
#ifndef KR_BASE_OPTIONS_H
#define KR_BASE_OPTIONS_H

#include "base/context.h"

/* Those that are set, by their names on the command line. For comparing, not for reading back. */
json_t *kr_options_to_json(const kr_options *options);

#endif
