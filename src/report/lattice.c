#include "report/lattice.h"

#include "base/sort.h"

#include <math.h>

enum { SURE_GRID = 9, MOST_CELLS_PER_POINT = 3 };

static bool coincide(double a, double b) {
  return fabs(a - b) < 1e-6;
}

static void mark_shared(const double *at, int64_t count, int64_t *order, double *marks) {
  kr_order_by_key(order, count, at);
  for (int64_t i = 1; i < count; i++)
    if (coincide(at[order[i - 1]], at[order[i]]))
      marks[order[i - 1]] = marks[order[i]] = 0;
}

/* Puts edges halfway between the lines of these points, and returns the number of lines. */
static int64_t set_edges(kr_direction along, int64_t *points, int64_t count) {
  int64_t lines = 0;
  kr_sort_by_key(points, count, along.at);
  for (int64_t first = 0, end = 0; first < count; first = end, lines++) {
    double here = along.at[points[first]];
    while (end < count && coincide(here, along.at[points[end]]))
      end++;
    double before = first ? here - along.at[points[first - 1]] : NAN;
    double after = end < count ? along.at[points[end]] - here : first ? before : 1;
    for (int64_t i = first; i < end; i++) {
      along.from[points[i]] = here - (first ? before : after) / 2;
      along.to[points[i]] = here + after / 2;
    }
  }
  return lines;
}

static void clear_edges(kr_direction x, kr_direction y, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    x.from[i] = x.to[i] = y.from[i] = y.to[i] = NAN;
}

void kr_find_cells(kr_direction x, kr_direction y, int64_t count, int64_t *order) {
  clear_edges(x, y, count);
  mark_shared(x.at, count, order, x.from);
  mark_shared(y.at, count, order, x.from);
  int64_t aligned = 0;
  for (int64_t i = 0; i < count; i++)
    if (!isnan(x.from[i]))
      order[aligned++] = i;
  int64_t columns = set_edges(x, order, aligned), rows = set_edges(y, order, aligned);
  if (aligned < kr_min(count, SURE_GRID) || columns * rows > MOST_CELLS_PER_POINT * aligned)
    clear_edges(x, y, count);
}
