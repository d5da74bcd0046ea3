/* Plots of lines: a learning curve, a solver's convergence, and a search's speed by its recall. */
#include "report/sections.h"
#include "report/svg.h"

#include <math.h>
#include <string.h>

enum { MOST_DOTS = 40, MOST_VERTICES = 2000, MOST_DECADES_AHEAD = 4 };

/* One line of a plot. Without keys, the rows are its values and count from 1. */
typedef struct {
  const json_t *rows;
  const char *x_key, *y_key;
  bool inverts_x;
} series;

/* False for a row that the axes cannot show. */
static bool scale_row(const kr_plot *plot, series line, size_t index, double *x, double *y) {
  const json_t *row = json_array_get(line.rows, index);
  double along = line.x_key ? kr_number_in(row, line.x_key) : (double)index + 1;
  *x = kr_axis_scale(&plot->x, line.inverts_x ? 1 / along : along);
  *y = kr_axis_scale(&plot->y, line.y_key ? kr_number_in(row, line.y_key) : json_number_value(row));
  return !isnan(*x + *y);
}

/* Returns how many rows can be shown. */
static size_t include_series(kr_plot *plot, series line) {
  size_t shown = 0;
  double x, y;
  for (size_t i = 0; i < json_array_size(line.rows); i++)
    if (scale_row(plot, line, i, &x, &y)) {
      kr_axis_include(&plot->x, x);
      kr_axis_include(&plot->y, y);
      shown++;
    }
  return shown;
}

static void draw_series(const kr_plot *plot, series line, const char *style) {
  size_t count = json_array_size(line.rows), step = 1 + count / MOST_VERTICES;
  double x, y;
  fprintf(plot->out, "<polyline class='%s' points='", style);
  for (size_t i = 0; i < count; i++)
    if ((i % step == 0 || i == count - 1) && scale_row(plot, line, i, &x, &y)) {
      kr_point at = kr_plot_place(plot, x, y);
      fprintf(plot->out, "%.1f,%.1f ", at.x, at.y);
    }
  fputs("'/>\n", plot->out);
  for (size_t i = 0; count <= MOST_DOTS && i < count; i++)
    if (scale_row(plot, line, i, &x, &y))
      kr_plot_dot(plot, style, kr_plot_place(plot, x, y));
}

void kr_draw_convergence(const kr_page *page) {
  series line = {.rows = json_object_get(page->results, "convergence")};
  kr_plot plot = {.out = page->out,
                  .x = {.name = "iteration", .is_whole = true, .has_values = true},
                  .y = {.name = "relative residual", .is_log = true}};
  size_t shown = include_series(&plot, line), count = json_array_size(line.rows);
  if (!shown)
    return;
  kr_axis_pad(&plot.x, 0.04);
  kr_axis_pad(&plot.y, 0.06);
  kr_plot_begin(&plot, "convergence", "Convergence of the solver");
  draw_series(&plot, line, "first");
  kr_phrase hidden = kr_phrase_of(" Not positive, and so not shown: %zu.", count - shown);
  kr_plot_end(&plot,
              kr_phrase_of("Iterations: %zu.%s", count, shown < count ? hidden.text : "").text);
}

void kr_draw_search_curve(const kr_page *page) {
  series line = {json_object_get(page->results, "search_curve"), "recall", "queries_per_second",
                 false};
  kr_plot plot = {.out = page->out,
                  .x = {.name = "recall"},
                  .y = {.name = "queries a second", .is_log = true},
                  .legend_rows = 1};
  if (!include_series(&plot, line))
    return;
  double exact = kr_axis_scale(&plot.y, kr_number_in(page->results, "exact_queries_per_second"));
  kr_axis_include(&plot.x, kr_axis_scale(&plot.x, 1));
  kr_axis_include(&plot.y, exact);
  kr_axis_pad(&plot.x, 0.06);
  kr_axis_pad(&plot.y, 0.08);
  kr_plot_begin(&plot, "search", "Speed and recall");
  draw_series(&plot, line, "first");
  kr_plot_key(&plot, "first", true, "graph", "");
  if (!isnan(exact)) {
    kr_plot_line(&plot, "target", plot.x.low, exact, plot.x.high, exact);
    kr_plot_key(&plot, "target", false, "exact search", "");
  }
  kr_plot_end(&plot, "");
}

/* Each law is a straight line in its own plot: log10(error) = log10(a) + slope x. */
static void draw_law(kr_plot *plot, const json_t *results, bool by_distance) {
  const json_t *law = json_object_get(results, by_distance ? "exponential_law" : "power_law");
  double a = kr_number_in(law, "a"), rate = kr_number_in(law, by_distance ? "c" : "b");
  double start = kr_axis_scale(&plot->y, a), slope = by_distance ? -rate / M_LN10 : -rate;
  if (isnan(start + slope))
    return;
  kr_plot_line(plot, "law", plot->x.low, start + slope * plot->x.low, plot->x.high,
               start + slope * plot->x.high);
  kr_plot_key(plot, "law", false,
              kr_phrase_of("fit %s %s", kr_rounded(a, 3).text, by_distance ? "e" : "n").text,
              kr_phrase_of("%s%s", kr_rounded(-rate, 3).text, by_distance ? "/h" : "").text);
}

static void draw_learning_curve(const kr_page *page, bool of_forces, bool by_distance) {
  static const char *const keys[2][2] = {{"mae", "rmse"}, {"force_mae", "force_rmse"}},
                           *const names[] = {"MAE", "RMSE"}, *const styles[] = {"first", "second"};
  const json_t *results = page->results;
  kr_plot plot = {.out = page->out,
                  .x = {.name = by_distance ? "1 / fill distance h" : "training samples n",
                        .is_log = !by_distance},
                  .y = {.name = of_forces ? "force error" : "error",
                        .unit = of_forces ? page->force_unit.text : page->unit,
                        .is_log = true}};
  series lines[2];
  size_t shown[2];
  for (int i = 0; i < 2; i++) {
    lines[i] = (series){json_object_get(results, "curve"),
                        by_distance ? "fill_distance" : "samples", keys[of_forces][i], by_distance};
    shown[i] = include_series(&plot, lines[i]);
  }
  if (!plot.x.has_values)
    return;
  bool is_fitted = strcmp(kr_text_in(results, "curve_error", "mae"), keys[of_forces][0]) == 0;
  double target = is_fitted ? kr_number_in(results, "target_error") : NAN;
  double needed = target > 0 && !by_distance ? kr_number_in(results, "samples_needed") : NAN;
  double target_y = kr_axis_scale(&plot.y, target), needed_x = kr_axis_scale(&plot.x, needed);
  bool marks_needed = needed_x < plot.x.high + MOST_DECADES_AHEAD;
  kr_axis_include(&plot.x, marks_needed ? needed_x : NAN);
  kr_axis_include(&plot.y, target_y);
  kr_axis_pad(&plot.x, 0.06);
  kr_axis_pad(&plot.y, 0.08);
  plot.legend_rows = 1 + is_fitted;
  kr_plot_begin(&plot, by_distance ? "fill" : "curve",
                kr_phrase_of("%s%s", by_distance ? "Error and fill distance" : "Learning curve",
                             of_forces ? ": forces" : "")
                    .text);
  for (int i = 0; i < 2; i++)
    if (shown[i]) {
      draw_series(&plot, lines[i], styles[i]);
      kr_plot_key(&plot, styles[i], true, names[i], "");
    }
  if (is_fitted)
    draw_law(&plot, results, by_distance);
  if (target > 0) {
    kr_plot_line(&plot, "target", plot.x.low, target_y, plot.x.high, target_y);
    kr_plot_key(&plot, "target", false, kr_phrase_of("target %s", kr_rounded(target, 4).text).text,
                "");
  }
  if (marks_needed)
    kr_plot_dot(&plot, "needed", kr_plot_place(&plot, needed_x, target_y));
  kr_phrase forecast =
      kr_phrase_of("The target needs about %s samples.", kr_rounded(needed, 3).text);
  kr_plot_end(&plot, needed > 0 ? forecast.text : "");
}

void kr_draw_learning_curves(const kr_page *page) {
  bool forces_first = strcmp(kr_text_in(page->results, "curve_error", ""), "force_mae") == 0;
  for (int i = 0; i < 4; i++)
    draw_learning_curve(page, forces_first == (i < 2), i % 2);
}
