/* The start of a public call; and making the context, which kernridge.h declares. */
#pragma once

#include "base/context.h"

/* Collective. Starts a public call: forgets the last failure and report, and checks the options.
 * `*options` becomes the defaults if it is NULL; a call without options passes no address. */
[[nodiscard]] bool kr_begin(kr_context *context, const kr_options **options);
