#include "solve/build.h"

#include "base/random.h"
#include "kernel/product.h"
#include "solve/saved_matrix.h"

static int64_t identity_of(const kr_low_rank *low_rank, bool factors) {
  uint64_t hash = factors;
  for (int64_t c = 0; low_rank && c < low_rank->chunk_count; c++)
    for (int64_t a = 0; a < low_rank->chunks[c].width; a++)
      hash = kr_hash(hash, (uint64_t)low_rank->chunks[c].pivots[a]);
  return (int64_t)(kr_hash(hash, low_rank != nullptr) >> 1);
}

bool kr_has_saved_complement(kr_context *context, const kr_low_rank *low_rank) {
  json_t *state =
      kr_checkpoint_find(context, low_rank->system->checkpoint, KR_SAVED_MATRIX, nullptr);
  bool found = state && kr_state_integer(state, "identity") == identity_of(low_rank, true);
  json_decref(state);
  return found;
}

static bool write_matrix(kr_context *context, kr_store *store, const void *user) {
  const kr_stored *self = user;
  return kr_write_tiles(context, store, self->matrix, self->assembled);
}

static bool advance(kr_context *context, kr_stored *self) {
  const kr_triangle_shape *shape = kr_triangle_shape_of(self->matrix);
  double columns = (double)self->assembled;
  if (self->checkpoint)
    kr_checkpoint_offer(
        self->checkpoint, KR_SAVED_MATRIX,
        (kr_offer){json_pack("{sI sI si sI sI}", "identity", (json_int_t)self->identity, "block",
                             (json_int_t)shape->grid.rows.block, "grid_rows",
                             shape->grid.rows.ranks, "assembled", (json_int_t)self->assembled,
                             "factored", (json_int_t)self->factored),
                   write_matrix, self,
                   (shape->single ? 4 : 8) * columns * ((double)shape->order - columns / 2)});
  return kr_checkpoint_step(context, self->checkpoint, true) && kr_keep_going(context);
}

static bool assembled(kr_context *context, void *user, int64_t column) {
  kr_stored *self = user;
  self->assembled = column;
  return advance(context, self);
}

static bool resume(kr_context *context, kr_stored *self) {
  const kr_triangle_shape *shape = kr_triangle_shape_of(self->matrix);
  int64_t block = shape->grid.rows.block;
  kr_store *store;
  json_t *state = kr_checkpoint_find(context, self->checkpoint, KR_SAVED_MATRIX, &store);
  int64_t columns = kr_state_integer(state, "assembled"),
          factored = kr_state_integer(state, "factored"),
          grid_rows = kr_state_integer(state, "grid_rows");
  if (state && kr_state_integer(state, "identity") == self->identity &&
      kr_state_integer(state, "block") == block && grid_rows > 0 && factored >= 0 &&
      factored <= columns && columns <= shape->order &&
      kr_read_tiles(context, store, self->matrix, columns, (int)grid_rows)) {
    self->assembled = columns;
    self->factored = factored;
  }
  kr_store_close(store);
  json_decref(state);
  return context->status == KR_OK;
}

bool kr_stored_build(kr_context *context, kr_assembly assembly, kr_triangle_shape shape,
                     bool factors, kr_stored *self) {
  *self = (kr_stored){.matrix = kr_triangle_create(context, shape),
                      .checkpoint = assembly.system->checkpoint,
                      .identity = identity_of(assembly.low_rank, factors)};
  if (!self->matrix || !resume(context, self))
    return false;
  assembly.phase = "assembling";
  assembly.advanced = assembled;
  assembly.first_column = self->assembled;
  assembly.user = self;
  bool ok = kr_assemble(context, assembly, self->matrix);
  if (ok && assembly.probes && !self->factored)
    ok = assembly.probes->taken =
        kr_stored_product(context, self->matrix, assembly.probes->vectors, assembly.probes->count,
                          assembly.probes->images);
  double start = kr_now();
  if (factors)
    kr_progress(context, "factoring", 0);
  while (ok && factors && !self->minor && self->factored < shape.order)
    ok = kr_triangle_factor_step(context, self->matrix, self->checkpoint || context->watched,
                                 &self->factored, &self->minor) &&
         (self->minor || advance(context, self));
  kr_progress(context, "factoring", 1);
  self->factor_seconds = kr_now() - start;
  if (self->minor)
    kr_checkpoint_withdraw(self->checkpoint, KR_SAVED_MATRIX);
  return ok;
}

void kr_stored_release(kr_stored *self) {
  kr_checkpoint_withdraw(self->checkpoint, KR_SAVED_MATRIX);
  kr_triangle_destroy(self->matrix);
  *self = (kr_stored){};
}
