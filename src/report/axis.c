#include "report/axis.h"

#include <math.h>
#include <stdlib.h>

/* Within these, ranges neither overflow nor are lost to rounding. */
static const double LARGEST = 1e150, FINEST_SHARE = 1e-12;

double kr_axis_scale(const kr_plot_axis *axis, double value) {
  if (axis->is_log)
    return value > 0 && isfinite(value) ? log10(value) : NAN;
  return fabs(value) <= LARGEST ? value : NAN;
}

void kr_axis_include(kr_plot_axis *axis, double scaled) {
  if (isnan(scaled))
    return;
  axis->low = axis->has_values ? fmin(axis->low, scaled) : scaled;
  axis->high = axis->has_values ? fmax(axis->high, scaled) : scaled;
  axis->has_values = true;
}

void kr_axis_pad(kr_plot_axis *axis, double share) {
  double span = axis->high - axis->low, size = fabs(axis->high), margin = share * span;
  if (axis->is_log && span < 1e-3)
    margin = 0.5;
  else if (span <= fmax(FINEST_SHARE * size, 1 / LARGEST))
    margin = size > 1 / LARGEST ? size / 2 : 1;
  axis->low -= margin;
  axis->high += margin;
}

static void add_tick(const kr_plot_axis *axis, kr_ticks *ticks, double scaled, kr_phrase label) {
  if (scaled >= axis->low && scaled <= axis->high && ticks->count < KR_MOST_TICKS) {
    ticks->scaled[ticks->count] = scaled;
    ticks->labels[ticks->count++] = label;
  }
}

/* The least of 1, 2 or 5 times a power of ten that is no less than `least`. */
static double round_step(double least) {
  double power = pow(10, floor(log10(least))), ratio = least / power;
  return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

/* Ticks at even steps of the value. Returns what was taken off their labels. */
static double add_even_ticks(const kr_plot_axis *axis, kr_ticks *ticks, double low, double high) {
  double step = fmax(round_step((high - low) / 5.5), axis->is_whole), offset = 0;
  if (!axis->is_log && fabs(low) > 2e4 * step) {
    double unit = pow(10, ceil(log10(high - low)));
    offset = unit * round(low / unit);
  }
  double first = floor((low - offset) / step);
  for (int i = 0; i < 8; i++) {
    double shown = (first + i) * step;
    add_tick(axis, ticks, axis->is_log ? log10(shown) : shown + offset, kr_rounded(shown, 6));
  }
  return offset;
}

static kr_phrase power_of_ten(int exponent) {
  static const char *const raised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  int size = abs(exponent);
  return kr_phrase_of("10%s%s%s%s", exponent < 0 ? "⁻" : "", size > 99 ? raised[size / 100] : "",
                      size > 9 ? raised[size / 10 % 10] : "", raised[size % 10]);
}

static void add_decades(const kr_plot_axis *axis, kr_ticks *ticks) {
  double span = axis->high - axis->low;
  int step = (int)ceil(span / 7);
  bool is_plain = axis->low > -4 && axis->high < 5, is_short = span < 2.4;
  for (int decade = step * (int)floor(axis->low / step); decade <= axis->high; decade += step)
    for (int digit = 1; digit <= (span < 6 ? 9 : 1); digit++) {
      kr_phrase label = {""};
      if (digit == 1 || (is_short && (digit == 2 || digit == 5)))
        label =
            is_plain || is_short ? kr_rounded(digit * pow(10, decade), 1) : power_of_ten(decade);
      add_tick(axis, ticks, decade + log10(digit), label);
    }
}

void kr_axis_ticks(const kr_plot_axis *axis, kr_ticks *ticks) {
  double offset = 0;
  ticks->count = 0;
  if (!axis->is_log)
    offset = add_even_ticks(axis, ticks, axis->low, axis->high);
  else if (axis->high - axis->low < 0.8)
    add_even_ticks(axis, ticks, pow(10, axis->low), pow(10, axis->high));
  else
    add_decades(axis, ticks);
  kr_phrase title = kr_shorten(axis->name, 32);
  if (offset != 0)
    title = kr_phrase_of("%s %s %s", title.text, offset < 0 ? "+" : "−",
                         kr_rounded(fabs(offset), 13).text);
  ticks->title = axis->unit && *axis->unit
                     ? kr_phrase_of("%s (%s)", title.text, kr_shorten(axis->unit, 20).text)
                     : title;
}
