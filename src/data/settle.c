#include "data/settle.h"

bool kr_settle(kr_context *context, const kr_options *options, kr_data **data) {
  if ((options->skip_missing && !kr_skip_missing(context, options, data)) ||
      (!options->skip_forces && !kr_settle_forces(context, options, *data))) {
    kr_data_destroy(data);
    return false;
  }
  kr_note_doubtful_lengths(context, *data);
  return true;
}
