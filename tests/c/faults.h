/* Stand-ins for the calls that write or allocate, which the linker's --wrap puts in their place. */
#pragma once

/* malloc is called for jansson, a value at a time and always by the same function. */
typedef enum { NO_FAULT, WRITING, ALLOCATING, ALLOCATING_JSON } fault_kind;

typedef struct {
  fault_kind kind;
  long calls;      /* of that kind, so far */
  long failing;    /* the call that fails, from 1; zero for none */
  bool is_lasting; /* all later calls fail too, as on a full disk */
} fault_plan;

extern fault_plan fault;
