/* The list of forms. */
#pragma once

#include "interface/form.h"

extern const kr_form kr_exact_form, kr_nystrom_form, kr_local_form;

static inline const kr_form *kr_form_for(kr_solver solver) {
  return solver == KR_NYSTROM ? &kr_nystrom_form
         : solver == KR_LOCAL ? &kr_local_form
                              : &kr_exact_form;
}
