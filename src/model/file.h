/* Models on disk. docs/input.md has the layout. */
#pragma once

#include "model/model.h"

/* Collective. kr_model_load for use inside another public call. */
bool kr_model_read(kr_context *context, const char *path, kr_model **model);

/* What `train` and `info` print of a model: its settings and how it was made. */
json_t *kr_model_summary(const kr_model *model);
