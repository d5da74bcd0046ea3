/* From samples to the records of an operator. */
#ifndef KR_MODEL_ENCODER_H
#define KR_MODEL_ENCODER_H

#include "kernel/basis.h"
#include "kernel/operator.h"
#include "represent/representation.h"

/* Starts as `{}`. A record is (features - origin) x scale. */
typedef struct {
  kr_representation representation;
  kr_metric metric;
  double *origin, *scale;
  kr_feature_maps maps; /* the symmetry, on the features */
  kr_basis basis;       /* for a representation of atoms */
  kr_pool pool;
} kr_encoder;

/* Collective, as are all. With its representation and metric set: chooses origin and scale for
 * these samples, and encodes them in their order. A representation of atoms gets its basis, and
 * `structures` the records of kernel/structure.h. */
bool kr_encoder_fit(kr_context *context, kr_encoder *encoder, const kr_data *data, bool standardize,
                    kr_spread *records, kr_spread *structures);
/* Features that are `muted`, unless that is NULL, get a scale of zero, as do their images. */
bool kr_encoder_copy(kr_context *context, const kr_encoder *encoder, const bool *muted,
                     kr_encoder *copy);
void kr_encoder_release(kr_encoder *encoder);

bool kr_encode(kr_context *context, const kr_encoder *encoder, const kr_data *data,
               kr_spread *records);
/* For a representation of atoms. Either target may be NULL. */
bool kr_encode_atoms(kr_context *context, const kr_encoder *encoder, const kr_data *data,
                     kr_spread *records, kr_spread *structures);
/* The same from bare records. */
bool kr_encode_bare(kr_context *context, const kr_encoder *encoder, const kr_ragged *bare,
                    kr_spread *records, kr_spread *structures);

/* Local. Checks this rank's sample `index`, and appends its bare record with these rows. */
bool kr_append_structure(kr_context *context, const kr_representation *representation,
                         const kr_data *data, int64_t index, bool value, bool forces, bool strain,
                         kr_ragged *bare);

/* A copy of the records with each feature at unit variance. */
bool kr_standardize_records(kr_context *context, const kr_encoder *encoder,
                            const kr_spread *records, kr_spread *scaled);

/* Puts the records in the order that is fastest for the tiles. ids[i], on every rank, is where
 * record i was before. */
bool kr_order_records(kr_context *context, const kr_encoder *encoder, kr_spread *records,
                      int64_t *ids);

/* Sets the maps from the representation. */
bool kr_encoder_find_maps(kr_context *context, kr_encoder *encoder);

#endif
