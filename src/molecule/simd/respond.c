/* The response of panels of sources, with a source in each lane. */
#include "base/memory.h"
#include "kernel/packed.h"
#include "kernel/simd/radial.h"
#include "molecule/jacobian.h"
#include "molecule/response.h"

enum { UNROLL = KR_FEATURE_GROUP };

/* The squared distance to the permuted points, and the difference along the permuted directions. */
SPECIALIZED void measure(bool directed, int64_t width, const int32_t *map, const double *query,
                         const double *points, double *results) {
  const double *directions = points + width * KR_SOURCES;
  vector squares[UNROLL] = {}, along[UNROLL] = {};
  for (int64_t k = 0; k < width; k += UNROLL) {
    UNROLLED for (int u = 0; u < UNROLL; u++) {
      int64_t at = (map ? map[k + u] : k + u) * KR_SOURCES;
      vector difference = query[k + u] - load(points + at);
      squares[u] += difference * difference;
      if (directed)
        along[u] += difference * load(directions + at);
    }
  }
  store(results, (squares[0] + squares[1]) + (squares[2] + squares[3]));
  store(results + KR_SOURCES, directed ? (along[0] + along[1]) + (along[2] + along[3]) : splat(0));
}

/* Adds up the values, and turns those two into what the difference and the direction are multiplied
 * by in the gradient. */
SPECIALIZED void weigh(kr_radial function, bool value_only, const kr_source_space *space,
                       double rate, const double *sources, int64_t panels, double *terms,
                       kr_response *response, int lane) {
  int64_t count = space->maps.count, size = kr_source_panel_size(space);
  double share = 1 / (double)count, floor = response->floor;
  vector value = splat(0), nearest = load(response->nearest + lane);
  for (const double *weights = sources; weights < sources + panels * size; weights += size)
    for (int64_t g = 0; g < count; g++, terms += 2L * KR_SOURCES) {
      radial_terms radial = radial_at(function, rate * load(terms));
      vector square = load(terms), along = load(terms + KR_SOURCES), weight = load(weights);
      vector slope = (2 * rate * share) * radial.slope;
      value += share * radial.value * weight;
      nearest = vector_min(nearest, square + where(square <= floor, splat(INFINITY)));
      if (value_only)
        continue;
      value -= slope * along;
      store(terms, slope * weight - (4 * rate * rate * share) * radial.curvature * along);
      store(terms + KR_SOURCES, -slope);
    }
  store(response->value + lane, load(response->value + lane) + value);
  store(response->nearest + lane, nearest);
}

SPECIALIZED void add_gradient(bool directed, const kr_source_space *space, const double *query,
                              const double *sources, int64_t panels, const double *terms, int64_t k,
                              double *gradient) {
  int64_t width = space->maps.width;
  vector of_points[UNROLL] = {}, of_directions[UNROLL] = {};
  for (int64_t panel = 0; panel < panels; panel++) {
    const double *points = sources + panel * kr_source_panel_size(space) + KR_SOURCES;
    const double *directions = points + width * KR_SOURCES;
    for (int64_t g = 0; g < space->maps.count; g++, terms += 2L * KR_SOURCES) {
      vector point_factor = load(terms), direction_factor = load(terms + KR_SOURCES);
      UNROLLED for (int u = 0; u < UNROLL; u++) {
        int64_t at = (int64_t)space->maps.maps[g * width + k + u] * KR_SOURCES;
        of_points[u] += point_factor * (query[k + u] - load(points + at));
        if (directed)
          of_directions[u] += direction_factor * load(directions + at);
      }
    }
  }
  UNROLLED for (int64_t u = 0; u < UNROLL; u++)
      store(gradient + u * KR_SOURCES,
            load(gradient + u * KR_SOURCES) + (of_points[u] + of_directions[u]));
}

/* In three passes, so that the exponentials of a batch overlap. */
SPECIALIZED void respond_batch(bool directed, const kr_source_space *space, double rate,
                               const double *query, const double *sources, int64_t panels,
                               kr_response *response, int lane) {
  int64_t width = space->maps.width, count = space->maps.count, size = kr_source_panel_size(space);
  double *terms = response->gradient[width];
  sources += lane;
  for (int64_t panel = 0; panel < panels; panel++) /* the identity needs no map */
    measure(directed, width, nullptr, query, sources + panel * size + KR_SOURCES,
            terms + 2L * KR_SOURCES * panel * count);
  for (int64_t panel = 0; count > 1 && panel < panels; panel++)
    for (int64_t g = 1; g < count; g++)
      measure(directed, width, space->maps.maps + g * width, query,
              sources + panel * size + KR_SOURCES, terms + 2L * KR_SOURCES * (panel * count + g));
  kr_radial function = space->kernel.function->radial;
  if (function == KR_EXPONENTIAL && !directed && response->skips_gradient)
    weigh(KR_EXPONENTIAL, true, space, rate, sources, panels, terms, response, lane);
  else
    weigh(function, false, space, rate, sources, panels, terms, response, lane);
  if (response->skips_gradient)
    return;
  for (int64_t k = 0; k < width; k += UNROLL)
    add_gradient(directed, space, query, sources, panels, terms, k, response->gradient[k] + lane);
}

static void respond(const kr_source_space *space, const double *query, const double *sources,
                    int64_t panels, kr_response *response) {
  enum { CACHED = 3000 }; /* doubles of sources that stay in the first cache between the passes */
  int64_t size = kr_source_panel_size(space);
  int64_t batch = kr_max(1, kr_min(KR_RESPONSE_BATCH / space->maps.count, CACHED / size));
  double rate = kr_kernel_rate(space->kernel);
  for (int lane = 0; lane < KR_SOURCES; lane += LANES) {
    store(response->value + lane, splat(0));
    store(response->nearest + lane, splat(INFINITY));
    for (int64_t k = 0; k < space->maps.width; k++)
      store(response->gradient[k] + lane, splat(0));
  }
  for (int64_t done = 0; done < panels; done += batch)
    for (int lane = 0; lane < KR_SOURCES; lane += LANES)
      if (space->directed)
        respond_batch(true, space, rate, query, sources + done * size, kr_min(batch, panels - done),
                      response, lane);
      else
        respond_batch(false, space, rate, query, sources + done * size,
                      kr_min(batch, panels - done), response, lane);
}

static void reflect_lanes(int64_t atoms, const double *normal, double *lanes) {
  vector along[3] = {};
  for (int64_t i = 0; i < 3 * atoms; i += 3) {
    UNROLLED for (int axis = 0; axis < 3; axis++) along[axis] +=
        normal[i + axis] * load(lanes + (i + axis) * KR_SOURCES);
  }
  vector twice = 2 * (along[0] + along[1] + along[2]);
  for (int64_t i = 0; i < 3 * atoms; i++)
    store(lanes + i * KR_SOURCES, load(lanes + i * KR_SOURCES) - normal[i] * twice);
}

static void project(kr_jacobian jacobian, int64_t rigid, const double *reflections,
                    const kr_response *response, double *entries) {
  const double *positions = jacobian.positions;
  for (int lane = 0; lane < KR_SOURCES; lane += LANES, entries += LANES) {
    for (int64_t i = 0, pair = 0; i < 3 * jacobian.atoms; i += 3) {
      vector own[3] = {};
      for (int64_t j = 0; j < i; j += 3, pair++) {
        vector weight = jacobian.factors[pair] * load(response->gradient[pair] + lane);
        UNROLLED for (int axis = 0; axis < 3; axis++) {
          double gap = positions[i + axis] - positions[j + axis],
                 *other = entries + (j + axis) * KR_SOURCES;
          own[axis] -= gap * weight;
          store(other, load(other) + gap * weight);
        }
      }
      UNROLLED for (int axis = 0; axis < 3; axis++)
          store(entries + (i + axis) * KR_SOURCES, own[axis]);
    }
    for (int64_t i = 0; i < rigid; i++)
      reflect_lanes(jacobian.atoms, reflections + 3 * jacobian.atoms * i, entries);
  }
}

const kr_response_loops KR_SIMD_TABLE(kr_response_loops_for) = {respond, project};
