/* Predictions against true values, and the spread of their errors. */
#include "base/comm.h"
#include "base/sort.h"
#include "data/names.h"
#include "model/score.h"
#include "report/sections.h"
#include "report/svg.h"

#include <math.h>

enum { MOST_LABELS = 6, MOST_BINS = 61, MOST_SORTED = 2048, SHADES = 12 };

/* The frame is cut into cells smaller than a dot, and each shows only its worst point. That bounds
 * the size of the page, and loses no outlier. */
enum { CELL = 3, COLUMNS = KR_FRAME_WIDTH / CELL, CELLS = COLUMNS * (KR_FRAME_HEIGHT / CELL) };

typedef struct {
  int64_t count, worst;
} cell;

typedef struct {
  const char *name, *unit, *counted;
  const double *truth, *predicted;
  int64_t count, stride; /* of the predicted values */
  kr_plot_axis range;
  kr_error_sums sums;
} comparison;

static double predicted_at(const comparison *self, int64_t i) {
  return self->predicted[i * self->stride];
}

/* NaN for a pair that is left out. */
static double error_at(const comparison *self, int64_t i) {
  return kr_axis_scale(&self->range, predicted_at(self, i)) -
         kr_axis_scale(&self->range, self->truth[i]);
}

static kr_phrase with_unit(const comparison *self, const char *name, double value) {
  return kr_phrase_of("%s %s%s%s", name, kr_rounded(value, 3).text, *self->unit ? " " : "",
                      self->unit);
}

static kr_point place_pair(const kr_plot *plot, const comparison *self, int64_t i) {
  return kr_plot_place(plot, self->truth[i], predicted_at(self, i));
}

/* Returns the count of the fullest cell. */
static int64_t fill_cells(const kr_plot *plot, const comparison *self, cell *cells) {
  int64_t fullest = 0;
  for (int64_t i = 0; i < self->count; i++) {
    if (isnan(error_at(self, i)))
      continue;
    kr_point at = place_pair(plot, self, i);
    cell *own =
        &cells[(int)(at.y - KR_FRAME_TOP) / CELL * COLUMNS + (int)(at.x - KR_FRAME_LEFT) / CELL];
    if (!own->count++ || fabs(error_at(self, i)) > fabs(error_at(self, own->worst)))
      own->worst = i;
    fullest = kr_max(fullest, own->count);
  }
  return fullest;
}

static void draw_parity(FILE *out, const comparison *self, cell *cells) {
  kr_phrase across = kr_phrase_of("true %s", self->name),
            up = kr_phrase_of("predicted %s", self->name);
  kr_plot plot = {.out = out, .x = self->range, .y = self->range, .legend_rows = 2};
  plot.x.name = across.text;
  plot.y.name = up.text;
  /* A square, so that the middle of the colour bar is a whole number. */
  double middle = fmax(4, ceil(sqrt((double)fill_cells(&plot, self, cells))));
  kr_plot_begin(&plot, "parity", kr_phrase_of("Parity: %s", self->name).text);
  kr_plot_line(&plot, "guide", plot.x.low, plot.x.low, plot.x.high, plot.x.high);
  for (int shade = 0; shade <= SHADES; shade++) {
    fprintf(out, "<path class='points' stroke='%s' d='", kr_colour((double)shade / SHADES).text);
    for (int c = 0; c < CELLS; c++)
      if (cells[c].count &&
          lround(SHADES * log((double)cells[c].count) / log(middle) / 2) == shade) {
        kr_point at = place_pair(&plot, self, cells[c].worst);
        fprintf(out, "M%.1f %.1fh0", at.x, at.y);
      }
    fputs("'/>\n", out);
  }
  kr_plot_text(&plot, "inset", (kr_point){KR_FRAME_LEFT + 12, KR_FRAME_TOP + 18},
               with_unit(self, "MAE", self->sums.absolute / self->sums.count).text);
  kr_plot_text(&plot, "inset", (kr_point){KR_FRAME_LEFT + 12, KR_FRAME_TOP + 38},
               with_unit(self, "RMSE", sqrt(self->sums.squared / self->sums.count)).text);
  const kr_phrase labels[] = {{"1"}, kr_rounded(middle, 6), kr_rounded(middle * middle, 6)};
  kr_plot_colour_bar(&plot, "per dot", 0, labels, KR_COUNT(labels));
  kr_plot_end(&plot, kr_phrase_of("Number of %s: %.0f. Of those that overlap, the worst is drawn.",
                                  self->counted, self->sums.count)
                         .text);
}

/* How far the histogram goes each way, so that a few outliers do not squeeze it into one bar. */
static double histogram_reach(const comparison *self) {
  double sizes[MOST_SORTED] = {};
  int64_t order[MOST_SORTED], count = 0;
  int64_t step = kr_divide_up((int64_t)self->sums.count, MOST_SORTED);
  for (int64_t i = 0, seen = 0; i < self->count; i++)
    if (!isnan(error_at(self, i)) && seen++ % step == 0)
      sizes[count++] = fabs(error_at(self, i));
  kr_order_by_key(order, count, sizes);
  double usual = sizes[order[(count - 1) * 95 / 100]];
  return usual > 0 ? fmin(self->sums.largest, 3 * usual) : self->sums.largest;
}

static void draw_histogram(FILE *out, const comparison *self) {
  double reach = histogram_reach(self), counts[MOST_BINS] = {}, beyond = 0;
  kr_plot plot = {
      .out = out,
      .x = {.name = "predicted − true", .unit = self->unit, .low = -reach, .high = reach},
      .y = {.name = self->counted, .is_whole = true},
      .legend_rows = 2};
  kr_axis_pad(&plot.x, 0.02);
  int bins = (int)fmin(MOST_BINS, 7 + 3 * cbrt(self->sums.count)) | 1;
  double width = (plot.x.high - plot.x.low) / bins;
  for (int64_t i = 0; i < self->count; i++) {
    double bin = (error_at(self, i) - plot.x.low) / width;
    if (bin >= 0 && bin < bins)
      plot.y.high = fmax(plot.y.high, 1.08 * ++counts[(int)bin]);
    else
      beyond += !isnan(bin);
  }
  kr_plot_begin(&plot, "histogram", kr_phrase_of("Errors: %s", self->name).text);
  for (int bin = 0; bin < bins; bin++) {
    kr_point corner = kr_plot_place(&plot, plot.x.low + bin * width, counts[bin]);
    if (counts[bin] > 0)
      fprintf(out,
              "<rect class='bin' x='%.1f' y='%.1f' width='%.1f' height='%.1f'>"
              "<title>%.0f</title></rect>\n",
              corner.x, corner.y, (double)KR_FRAME_WIDTH / bins,
              KR_FRAME_TOP + KR_FRAME_HEIGHT - corner.y, counts[bin]);
  }
  kr_plot_line(&plot, "guide", 0, 0, 0, plot.y.high);
  kr_plot_end(&plot,
              kr_phrase_of("%s.%s", with_unit(self, "Largest error:", self->sums.largest).text,
                           beyond > 0 ? kr_phrase_of(" Beyond the axis: %.0f.", beyond).text : "")
                  .text);
}

static void draw_comparison(const kr_page *page, comparison self) {
  if (!page->out)
    return;
  self.range.unit = self.unit = self.unit ? self.unit : "";
  for (int64_t i = 0; i < self.count; i++)
    if (!isnan(error_at(&self, i))) {
      kr_add_error(&self.sums, error_at(&self, i));
      kr_axis_include(&self.range, self.truth[i]);
      kr_axis_include(&self.range, predicted_at(&self, i));
    }
  kr_axis_pad(&self.range, 0.05);
  cell *cells = kr_allocate(page->context, CELLS, sizeof *cells);
  if (cells && self.range.has_values) {
    draw_parity(page->out, &self, cells);
    draw_histogram(page->out, &self);
  }
  kr_free(cells);
}

bool kr_draw_predictions(const kr_page *page, const kr_predictions *predictions,
                         const kr_options *options) {
  kr_context *context = page->context;
  int64_t samples = kr_data_count(predictions->data);
  int64_t labels = kr_model_label_count(predictions->model);
  int64_t components = kr_compared_forces(predictions);
  kr_pool pool = {};
  double *truth = KR_TAKE(context, &pool, double, samples);
  double *forces = KR_TAKE(context, &pool, double, components);
  bool ok = kr_agree(context);
  for (int64_t label = 0; ok && label < kr_min(labels, MOST_LABELS); label++)
    if ((ok = kr_true_labels(context, predictions, label, true, truth)))
      draw_comparison(page, (comparison){.name = kr_name_at(predictions->model->labels, label),
                                         .unit = kr_label_unit(predictions, label),
                                         .counted = "samples",
                                         .truth = truth,
                                         .predicted = predictions->values + label,
                                         .count = samples,
                                         .stride = labels});
  if (ok && components && kr_true_forces(context, predictions, options, forces))
    draw_comparison(page, (comparison){.name = "force",
                                       .unit = page->force_unit.text,
                                       .counted = "components",
                                       .truth = forces,
                                       .predicted = predictions->forces,
                                       .count = components,
                                       .stride = 1});
  kr_pool_release(&pool);
  return kr_agree(context);
}
