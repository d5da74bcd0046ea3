/* Mercer's condition: is a kernel positive definite on these samples? */
#pragma once

#include "model/model.h"

/* Collective, as are both. Fails unless a precomputed kernel matrix is symmetric, and square but
 * for being cut by --limit. */
bool kr_check_symmetry(kr_context *context, const kr_model *model, const char *source, bool is_cut);

/* Reports the ends of the spectrum, the condition number and the verdict. */
bool kr_report_spectrum(kr_context *context, const kr_model *model, const kr_spec *spec);
