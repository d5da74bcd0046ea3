/* From the name of a representation to its kind. */
#pragma once

#include "interface/kind.h"

/* Collective. Makes the representation `name`, such as "coulomb+bob", for these data. Release it
 * also after a failure. */
bool kr_representation_fit(kr_context *context, const kr_data *data, const char *name,
                           const json_t *labels, const kr_spec *spec, kr_representation *self);
void kr_representation_release(kr_representation *self);

/* From kr_representation_to_json. False, with no message, if the description is damaged. */
bool kr_representation_from_json(kr_context *context, json_t *json, kr_representation *self);
