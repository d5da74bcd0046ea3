/* Any bytes, as a data file, are read or refused. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  kr_context *context;
  write_file("input", bytes, size);
  require(kr_context_create(&context) == KR_OK);
  const char *twice[] = {"input", "input"};
  if (kr_describe_files(context, twice, 1, nullptr) == KR_OK)
    kr_describe_files(context, twice, 2, &(kr_options){.skip_missing = true});
  else
    require(*kr_context_message(context));
  kr_context_destroy(&context);
  return 0;
}
