/* Teams of ranks, for jobs that are independent and too small for all the ranks together. */
#pragma once

#include "base/context.h"

/* Collective. This rank's team among `count` of the same size, which must divide the ranks. Team t
 * has the ranks from t times that size. It is silent, and takes no report. */
kr_context kr_team_join(const kr_context *context, int count);
void kr_team_leave(kr_context *team);
