#include "solve/spectrum.h"

#include "base/random.h"

#include <math.h>

enum { ROWS_PER_PIVOT = 4, MOST_PIVOTS = 2048, PILOT_SHARE = 18 };

static bool record_decay(kr_context *context, const kr_system *pilot, kr_pivoting pivoting,
                         kr_spectrum *spectrum) {
  kr_low_rank low_rank;
  context->quiet++;
  bool ok = kr_low_rank_start(context, pilot, pivoting, &low_rank);
  for (int point = 0; ok && point < KR_SPECTRUM_POINTS; point++) {
    int64_t size =
        kr_max(point + 1, pilot->rows.count / ROWS_PER_PIVOT >> (KR_SPECTRUM_POINTS - 1 - point));
    ok = kr_low_rank_grow(context, &low_rank, size);
    spectrum->sizes[spectrum->count] = (double)size;
    spectrum->excess[spectrum->count++] = kr_low_rank_excess(&low_rank);
  }
  context->quiet--;
  kr_low_rank_release(&low_rank);
  return ok;
}

bool kr_spectrum_probe(kr_context *context, const kr_system *system, kr_pivoting pivoting,
                       double bytes, kr_spectrum *spectrum) {
  kr_rows all = system->rows;
  double affordable =
      sqrt(fmax(bytes, 0) * context->ranks / (2.0 * ROWS_PER_PIVOT * sizeof(double)));
  int64_t pivots = kr_min(all.count / PILOT_SHARE, (int64_t)fmin(MOST_PIVOTS, affordable));
  int64_t samples = pivots * ROWS_PER_PIVOT * all.records->total / all.count;
  *spectrum = (kr_spectrum){};
  if (samples < 16)
    return true;
  kr_subsystem pilot = {};
  int64_t *chosen = kr_allocate(context, samples, sizeof *chosen);
  bool ok = kr_agree(context);
  if (ok)
    kr_stratified_sample(system->seed, all.records->total, samples, chosen);
  ok = ok && kr_subsystem_take(context, system, chosen, samples, &pilot) &&
       record_decay(context, &pilot.system, pivoting, spectrum);
  kr_subsystem_release(&pilot);
  kr_free(chosen);
  return ok;
}

/* A power law between the measured points, and the nearest one outside them. */
double kr_spectrum_excess(const kr_spectrum *spectrum, double size) {
  if (spectrum->count < 2)
    return 1e6 / sqrt(size);
  int i = 1;
  while (i + 1 < spectrum->count && spectrum->sizes[i] < size)
    i++;
  double slope = log(spectrum->excess[i] / spectrum->excess[i - 1]) /
                 log(spectrum->sizes[i] / spectrum->sizes[i - 1]);
  return spectrum->excess[i] * pow(size / spectrum->sizes[i], fmin(slope, 0));
}

double kr_spectrum_condition(const kr_spectrum *spectrum, int64_t size, int64_t rows) {
  /* The largest eigenvalue gathers the diagonal of the rows around one pivot; the smallest is what
   * is left of a row given all others. */
  double pivots = (double)kr_max(size, 1);
  return (double)rows / pivots * (1 + kr_spectrum_excess(spectrum, pivots)) /
         (1 + kr_spectrum_excess(spectrum, (double)rows));
}
