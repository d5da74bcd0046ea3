/* The range of an axis, and its ticks. */
#pragma once

#include "report/text.h"

/* Starts with its name, unit and kind. Then it takes in values, and is padded once. */
typedef struct {
  const char *name, *unit; /* the unit may be NULL or empty */
  bool is_log, is_whole;   /* whole: ticks at integers only */
  bool has_values;
  double low, high; /* as kr_axis_scale gives them */
} kr_plot_axis;

/* The value, or on a log axis its logarithm. NaN if the axis cannot show it. */
double kr_axis_scale(const kr_plot_axis *axis, double value);

/* Widens the range to a scaled value, unless that is NaN. */
void kr_axis_include(kr_plot_axis *axis, double scaled);

/* Adds a share of the range at each end, and gives an empty range some width. */
void kr_axis_pad(kr_plot_axis *axis, double share);

enum { KR_MOST_TICKS = 64 };

typedef struct {
  kr_phrase title; /* with the unit, and any offset that keeps the labels short */
  int count;
  double scaled[KR_MOST_TICKS];
  kr_phrase labels[KR_MOST_TICKS]; /* empty for minor ticks */
} kr_ticks;

void kr_axis_ticks(const kr_plot_axis *axis, kr_ticks *ticks);
