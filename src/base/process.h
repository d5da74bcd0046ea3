/* What the library shares with the rest of its process: libraries that are not safe from threads,
 * the address space, and fork. */
#pragma once

#include "base/context.h"

/* Holds the process's one lock until the block ends. HDF5 and nauty keep global state, so every
 * call to them is made under it; so is making a BLACS grid. A thread may take it again. */
#define KR_LOCK_BLOCK [[gnu::cleanup(kr_unlock), maybe_unused]] const int lock_depth = kr_lock()
int kr_lock(void);
void kr_unlock(const int *depth);
bool kr_holds_lock(void);

/* Local. Sets aside the memory whose lack other libraries could not report: a reserve for jansson
 * and, under a limit on the address space, the threads' stacks and OpenBLAS's buffers. */
bool kr_reserve_memory(kr_context *context);

/* Whether this thread has had to draw on that reserve since then. */
bool kr_is_short_of_memory(void);
