/* Second derivatives of a potential, and harmonic frequencies. */
#ifndef KR_MODEL_VIBRATIONS_H
#define KR_MODEL_VIBRATIONS_H

#include "model/potential.h"

/* In doubles, for both functions. */
int64_t kr_vibration_work_size(const kr_potential *potential);

/* In the model's energy unit per square angstrom, from the forces at displaced positions. */
void kr_hessian(const kr_potential *potential, const int32_t *order, const double *positions,
                double *work, double *hessian);

/* 3 x atoms wavenumbers in 1/cm: zeros for the rigid motions, then the others in ascending order,
 * negative where imaginary. `to_electronvolt` converts the Hessian's energy unit. */
void kr_frequencies(const kr_sample *molecule, const double *hessian, double to_electronvolt,
                    double *work, double *wavenumbers);

#endif
