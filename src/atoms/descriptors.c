/* The list of atomic descriptors. It is weak, so that a test can bring its own. */
#include "atoms/descriptor.h"

extern const kr_atomic_descriptor kr_fchl19_descriptor;

[[gnu::weak]] const kr_atomic_descriptor *const kr_atomic_descriptors[] = {&kr_fchl19_descriptor,
                                                                           nullptr};
