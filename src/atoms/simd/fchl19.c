/* One atom's FCHL19 features, and their derivatives by the offset of each neighbour.
 *
 * Two-body terms are log-normal densities about each distance. A three-body term is
 *   exp(-eta3 ((r_j + r_k) / 2 - R)^2) x cutoffs x Axilrod-Teller-Muto factor x cos or sin(o
 * angle). Its first factor splits into one for each neighbour and exp(eta3 (r_j - r_k)^2 / 4), so
 * that the sum over k is a matrix product. */
#include "atoms/fchl19.h"
#include "kernel/simd/mix.h"

#include <string.h>

/* Three atoms in a line are a cusp of the sine; this close to it, the slope is taken to be zero. */
constexpr double COLLINEAR = 1e-6;
/* Terms below this exponent are dropped, lest their products be subnormal. */
constexpr double FAINTEST = 50.0;

/* The neighbours within the three-body cutoff, by type. */
typedef struct {
  int64_t count, span,
      padded; /* of the neighbours, of their arrays, and of a run of radial terms */
  int64_t starts[KR_MOST_TYPES + 1];
  int32_t order[KR_MOST_NEIGHBORS];
  double *axes[3], *distances, *radial, *radial_derivatives;
  double *factors; /* for one j: each angular term over k, followed by its three derivatives */
} shell;

SPECIALIZED vector decay(vector exponent, double most) {
  return where(exponent < most, vector_exp(-vector_min(exponent, splat(most))));
}

/* The cosine cutoff times a power of the distance. Returns its logarithmic derivative too. */
static double envelope(double distance, double cutoff, double power, double *slope) {
  double rate = M_PI / 2 / cutoff, cosine = cos(rate * distance);
  *slope = -2 * rate * sqrt(1 - cosine * cosine) / cosine - power / distance;
  return cosine * cosine * exp(-power * log(distance));
}

/* Adds what these derivatives of `count` features, from `first`, give along the basis. */
static void add_to_jacobian(const kr_environment *job, int64_t neighbor, int64_t first,
                            int64_t count, const double *derivatives, int64_t step) {
  int64_t width = job->width;
  mix(&(kr_mixture){3, width, count, derivatives, step, 1, job->axes + first * width, width,
                    job->jacobian + 3 * neighbor * width, width, true});
}

static void add_two_body(const kr_environment *job, int64_t index) {
  const kr_fchl19 *settings = kr_fchl19_of(job->settings);
  const kr_neighbor *neighbor = job->neighbors + index;
  int64_t count = (int64_t)settings->nrs2;
  double r = neighbor->distance, fade, derivatives[3][KR_MOST_RADIAL];
  double variance = log1p(settings->eta2 / (r * r)), mean = log(r) - variance / 2;
  double height =
      envelope(r, settings->rcut, settings->two_body_decay, &fade) / sqrt(2 * M_PI * variance);
  double widening = -2 * settings->eta2 / (r * (r * r + settings->eta2));
  double *features = job->features + neighbor->type * count;
  for (int64_t l = 0; l < count; l += LANES) {
    vector gap = load(settings->log_centres + l) - mean, pull = gap * (1 / variance);
    vector value = height * load(settings->inverse_centres + l) * decay(0.5 * gap * pull, FAINTEST);
    store(features + l, load(features + l) + value);
    if (!job->jacobian)
      continue;
    vector slope = value * (fade - widening / (2 * variance) +
                            pull * (1 / r - widening / 2 + (widening / 2) * pull));
    for (int axis = 0; axis < 3; axis++)
      store(derivatives[axis] + l, slope * (neighbor->offset[axis] / r));
  }
  if (job->jacobian)
    add_to_jacobian(job, index, neighbor->type * count, count, (double *)derivatives,
                    KR_MOST_RADIAL);
}

static void sort_shell(const kr_environment *job, shell *self) {
  int types = job->settings->types;
  self->count = 0;
  for (int type = 0; type < types; type++) {
    self->starts[type] = self->count;
    for (int32_t i = 0; i < job->count; i++)
      if (job->neighbors[i].type == type &&
          job->neighbors[i].distance < kr_fchl19_of(job->settings)->acut)
        self->order[self->count++] = i;
  }
  self->starts[types] = self->count;
  self->span = kr_round_up(self->count, 8);
  self->padded = kr_round_up((int64_t)kr_fchl19_of(job->settings)->nrs3, 8);
  for (int axis = 0; axis < 3; axis++)
    self->axes[axis] = job->scratch + axis * self->span;
  self->distances = job->scratch + 3 * self->span;
  self->radial = self->distances + self->span;
  self->radial_derivatives = self->radial + self->span * self->padded;
  self->factors = self->radial_derivatives + self->span * self->padded;
}

static void fill_shell(const kr_environment *job, shell *self) {
  const kr_fchl19 *settings = kr_fchl19_of(job->settings);
  double most = FAINTEST + settings->eta3 * settings->acut * settings->acut /
                               4; /* which a pair may give back */
  for (int64_t k = 0; k < self->span; k++) {
    const kr_neighbor *neighbor = job->neighbors + self->order[k < self->count ? k : 0];
    for (int axis = 0; axis < 3; axis++)
      self->axes[axis][k] = neighbor->offset[axis];
    double r = self->distances[k] = neighbor->distance, fade;
    if (k >= self->count)
      continue;
    double height = envelope(r, settings->acut, settings->three_body_decay, &fade);
    for (int64_t l = 0; l < self->padded; l += LANES) {
      vector centres = load(settings->centres + l), gap = r - centres;
      vector value = where(centres > 0, height * decay((settings->eta3 / 2) * gap * gap, most));
      store(self->radial + k * self->padded + l, value);
      store(self->radial_derivatives + k * self->padded + l, value * (fade - settings->eta3 * gap));
    }
  }
}

/* A function of two offsets a and b, with its gradient by a: along_a a + along_b b. */
typedef struct {
  vector value, along_a, along_b;
} pair_term;

SPECIALIZED void put_term(bool with_gradients, const shell *self, pair_term weight,
                          pair_term cosine, vector angular, vector by_cosine, const double *a,
                          const vector *b, double *factors) {
  store(factors, weight.value * angular);
  vector turning = weight.value * by_cosine;
  vector along_a = weight.along_a * angular + turning * cosine.along_a,
         along_b = weight.along_b * angular + turning * cosine.along_b;
  if (!with_gradients)
    return;
  UNROLLED for (int axis = 0; axis < 3; axis++)
      store(factors + (1 + axis) * self->span, along_a * a[axis] + along_b * b[axis]);
}

/* The factors of neighbour j with a vector of others, from k. */
SPECIALIZED void weigh_pairs(bool with_gradients, const kr_environment *job, const shell *self,
                             int64_t j, int64_t k) {
  const kr_fchl19 *settings = kr_fchl19_of(job->settings);
  double a[] = {self->axes[0][j], self->axes[1][j], self->axes[2][j]}, ra = self->distances[j];
  vector b[] = {load(self->axes[0] + k), load(self->axes[1] + k), load(self->axes[2] + k)};
  vector rb = load(self->distances + k), dot = splat(0), gap = dot, area = dot;
  UNROLLED for (int axis = 0; axis < 3; axis++) {
    vector normal = a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3];
    dot += a[axis] * b[axis];
    gap += (a[axis] - b[axis]) * (a[axis] - b[axis]);
    area += normal * normal;
  }
  gap += where(gap == 0, splat(1)); /* j with itself, which the caller drops */
  vector both = 1 / (ra * rb * gap), unit = both * gap, closeness = both * ra * rb;
  vector at_j = ra * ra - dot, at_k = rb * rb - dot, scale = 3 * unit * unit * closeness;
  vector triple = scale * dot * at_j * at_k, apart = ra - rb;
  vector height = vector_exp((settings->eta3 / 4) * apart * apart -
                             (settings->three_body_decay / 2) * vector_log(gap));
  vector shrinking = (settings->three_body_decay * (1 + triple) + 2 * triple) * closeness;
  pair_term weight = {height * (1 + triple),
                      height * (2 * scale * dot * at_k - triple * (2 / (ra * ra)) - shrinking +
                                (1 + triple) * apart * (settings->eta3 / (2 * ra))),
                      height * (scale * (at_j * at_k - dot * (at_j + at_k)) + shrinking)};
  pair_term cosine = {dot * unit, dot * unit * (-1 / (ra * ra)), unit};
  vector c = cosine.value, twice = 4 * c * c - 2;
  vector sine = vector_sqrt(area * unit * unit + settings->smoothing * settings->smoothing);
  vector sine_slope = with_gradients ? where(sine > COLLINEAR, -c / sine) : sine;
  /* Chebyshev's polynomials: cos(o angle), and sin(o angle) over the sine; for o - 2 and for o */
  vector values[2][2] = {{c, c}, {splat(-1), splat(1)}};
  vector slopes[2][2] = {{splat(1), splat(1)}, {splat(0), splat(0)}};
  int64_t step = (with_gradients ? 4 : 1) * self->span;
  for (int64_t harmonic = 0; harmonic < (int64_t)settings->nfourier; harmonic++) {
    double size = settings->amplitudes[harmonic],
           *factors = self->factors + 2 * harmonic * step + k;
    put_term(with_gradients, self, weight, cosine, size * values[0][1], size * slopes[0][1], a, b,
             factors);
    put_term(with_gradients, self, weight, cosine, size * sine * values[1][1],
             size * (sine * slopes[1][1] + sine_slope * values[1][1]), a, b, factors + step);
    UNROLLED for (int i = 0; i < 2; i++) {
      vector value = twice * values[i][1] - values[i][0];
      vector slope = twice * slopes[i][1] + 8 * c * values[i][1] - slopes[i][0];
      values[i][0] = values[i][1], values[i][1] = value;
      slopes[i][0] = slopes[i][1], slopes[i][1] = slope;
    }
  }
}

/* Neighbour j with those of one type, up to `end`. With slopes, each pair comes twice. */
SPECIALIZED void add_block(bool with_gradients, const kr_environment *job, const shell *self,
                           int64_t j, int type, int64_t end) {
  enum { ANGULAR = 2 * KR_MOST_HARMONICS, STEP = ANGULAR * KR_MOST_RADIAL + 8 };
  alignas(64) double sums[4 * ANGULAR * KR_MOST_RADIAL], derivatives[3][STEP];
  int64_t first = self->starts[type], padded = self->padded, rows = with_gradients ? 4 : 1;
  int64_t angular = 2 * (int64_t)kr_fchl19_of(job->settings)->nfourier,
          radial = (int64_t)kr_fchl19_of(job->settings)->nrs3;
  int64_t block = kr_three_body_at(job->settings, job->neighbors[self->order[j]].type, type);
  mix(&(kr_mixture){rows * angular, padded, end - first, self->factors + first, self->span, 1,
                    self->radial + first * padded, padded, sums, padded, false});
  for (int64_t term = 0; term < angular; term++)
    for (int64_t l = 0; l < radial; l += LANES) {
      const double *own = sums + rows * term * padded + l;
      double *features = job->features + block + term * radial + l;
      vector factor = load(self->radial + j * padded + l);
      store(features, load(features) + (with_gradients ? 0.5 : 1) * factor * load(own));
      if (!with_gradients)
        continue;
      vector outward =
          load(self->radial_derivatives + j * padded + l) * load(own) * (1 / self->distances[j]);
      UNROLLED for (int axis = 0; axis < 3; axis++)
          store(derivatives[axis] + term * radial + l,
                factor * load(own + (1 + axis) * padded) + outward * self->axes[axis][j]);
    }
  if (with_gradients)
    add_to_jacobian(job, self->order[j], block, angular * radial, (double *)derivatives, STEP);
}

SPECIALIZED void add_three_body(bool with_gradients, const kr_environment *job, const shell *self) {
  for (int64_t j = 0; j < self->count; j++) {
    int64_t end = with_gradients ? self->count : j;
    for (int64_t k = 0; k < end; k += LANES)
      weigh_pairs(with_gradients, job, self, j, k);
    for (int64_t row = 0;
         with_gradients && row < 8 * (int64_t)kr_fchl19_of(job->settings)->nfourier; row++)
      self->factors[row * self->span + j] = 0;
    for (int type = 0; type < job->settings->types; type++)
      if (self->starts[type] < kr_min(end, self->starts[type + 1]))
        add_block(with_gradients, job, self, j, type, kr_min(end, self->starts[type + 1]));
  }
}

static void describe(const kr_environment *job) {
  shell self;
  memset(job->features, 0, (size_t)(job->settings->width + 8) * sizeof(double));
  if (job->jacobian)
    memset(job->jacobian, 0, (size_t)(3 * job->count * job->width) * sizeof(double));
  for (int64_t i = 0; i < job->count; i++)
    if (job->neighbors[i].distance < kr_fchl19_of(job->settings)->rcut)
      add_two_body(job, i);
  sort_shell(job, &self);
  fill_shell(job, &self);
  if (job->jacobian)
    add_three_body(true, job, &self);
  else
    add_three_body(false, job, &self);
}

/* Only the blocks of the neighbours' types are not zero. */
static void project(const kr_environment *job, double *point) {
  const kr_atom_settings *settings = job->settings;
  int64_t width = job->width, two_body = (int64_t)kr_fchl19_of(settings)->nrs2, present = 0;
  for (int64_t i = 0; i < job->count; i++)
    present |= 1L << job->neighbors[i].type;
  for (int a = 0; a < settings->types; a++)
    for (int b = -1; present >> a & 1 && b <= a; b++) {
      int64_t first = b < 0 ? a * two_body : kr_three_body_at(settings, a, b);
      if (b < 0 || present >> b & 1)
        mix(&(kr_mixture){1, width, b < 0 ? two_body : kr_three_body_size(settings),
                          job->features + first, 0, 1, job->axes + first * width, width, point, 0,
                          true});
    }
}

const kr_fchl19_loops KR_SIMD_TABLE(kr_fchl19_loops_for) = {describe, project};
