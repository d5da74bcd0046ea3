/* Ways to find the best sigma and lambda with a scanner. */
#pragma once

#include "study/scanner.h"

enum { KR_MOST_STEPS = 64, KR_MOST_EXTENSIONS = 8, KR_MOST_FAMILIES = 16 };

/* The values of sigma or lambda to try, ascending, and the bounds of a search beyond them. One
 * value alone is fixed. */
typedef struct {
  int count;
  double values[KR_MOST_STEPS + KR_MOST_EXTENSIONS];
  double least, most;
} kr_range;

/* `count` values about the centre, each `step` times the last, less those out of bounds. */
kr_range kr_range_about(double centre, double step, int count, double least, double most);

/* Settings that differ in sigma and lambda alone. */
typedef struct {
  kr_settings settings; /* the best so far, or where to start */
  kr_range sigmas, lambdas;
  double score; /* infinite if no trial has succeeded */
} kr_family;

/* Collective, as are all. Tries the whole grids. With `extends`, a range grows while the best is on
 * its edge. */
bool kr_search_grids(kr_context *context, kr_scanner *scanner, kr_family *families, int count,
                     bool extends);

/* Moves each family to its best neighbour, at these factors, for as long as that pays. */
bool kr_search_downhill(kr_context *context, kr_scanner *scanner, kr_family *families, int count,
                        double sigma_step, double lambda_step);

/* Minimises within the bounds by NLopt's BOBYQA. */
bool kr_search_optimum(kr_context *context, kr_scanner *scanner, kr_family *family);
