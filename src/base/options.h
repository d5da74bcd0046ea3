/* Options from text, for the command line and for bindings; and back. */
#pragma once

#include "base/context.h"

/* Fails on a field that the command line could not have set so. */
bool kr_check_options(kr_context *context, const kr_options *options);

/* Those that are set, by their names on the command line. For comparing, not for reading back. */
json_t *kr_options_to_json(const kr_options *options);
