#include "atoms/basis.h"

#include <string.h>

kr_basis kr_basis_start(const kr_atom_settings *settings) {
  return (kr_basis){.settings = *settings,
                    .tiles = kr_tiles_for(kr_simd_level()),
                    .loops = kr_coupling_loops_for(kr_simd_level()),
                    .features = settings->width};
}

bool kr_basis_widen(kr_context *context, kr_pool *pool, int type, int64_t width, kr_basis *self) {
  self->widths[type] = width;
  self->widest = kr_max(self->widest, width);
  self->axes[type] = KR_TAKE(context, pool, double, kr_axes_size(self, type));
  return self->axes[type] != nullptr;
}

bool kr_basis_copy(kr_context *context, kr_pool *pool, const kr_basis *basis, kr_basis *copy) {
  *copy = *basis;
  for (int type = 0; type < basis->settings.types; type++)
    if (kr_basis_widen(context, pool, type, basis->widths[type], copy))
      memcpy(copy->axes[type], basis->axes[type],
             (size_t)kr_axes_size(basis, type) * sizeof(double));
  return context->status == KR_OK;
}
