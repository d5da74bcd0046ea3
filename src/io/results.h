/* The writer of each format of results. Collective. */
#pragma once

#include "io/write.h"

bool kr_write_results_csv(kr_context *context, const kr_data *data, const kr_results *results,
                          const char *path);
bool kr_write_results_xyz(kr_context *context, const kr_data *data, const kr_results *results,
                          const char *path);
