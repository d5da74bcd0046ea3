/* A scan's trials, as maps over sigma and lambda. */
#include "base/sort.h"
#include "report/lattice.h"
#include "report/sections.h"
#include "report/svg.h"

#include <math.h>
#include <string.h>

enum { BAR_LABELS = 5, WIDEST_SCALE = 1000 };

/* Colour follows a score's excess over the lowest: linearly up to the knee, then by its logarithm.
 */
typedef struct {
  double lowest, knee, top;
  bool saturates; /* some scores lie past the top */
  int digits;     /* that tell the legend's labels apart */
} colour_scale;

typedef struct {
  const kr_page *page;
  const json_t *best;
  const char *criterion, *unit;
  colour_scale scale;
  /* Work space, for as many as there are trials. */
  kr_direction x, y;
  double *scores;
  int64_t *order;
} scan;

/* NaN for a failed trial. */
static double score_of(const json_t *trial) {
  return kr_axis_scale(&(kr_plot_axis){}, kr_number_in(trial, "score"));
}

static double shade_of(colour_scale scale, double score) {
  return 1 - log1p((score - scale.lowest) / scale.knee) / log1p(scale.top / scale.knee);
}

static double score_at_label(colour_scale scale, int label) {
  return scale.lowest +
         scale.knee * expm1(log1p(scale.top / scale.knee) * label / (BAR_LABELS - 1));
}

static colour_scale choose_scale(const scan *self, const json_t *trials) {
  int64_t count = 0, tied = 0;
  for (size_t i = 0; i < json_array_size(trials); i++)
    count += !isnan(self->scores[count] = score_of(json_array_get(trials, i)));
  if (!count)
    return (colour_scale){.lowest = NAN};
  kr_order_by_key(self->order, count, self->scores);
  double lowest = self->scores[self->order[0]], worst = self->scores[self->order[count - 1]];
  while (tied < count && self->scores[self->order[tied]] == lowest)
    tied++;
  if (tied == count)
    return (colour_scale){lowest, fabs(lowest) + 1, fabs(lowest) + 1, false, 3};
  double knee = self->scores[self->order[tied + (count - tied) / 10]] - lowest;
  double top = self->scores[self->order[tied + (count - tied) * 9 / 10]] - lowest;
  colour_scale scale = {.lowest = lowest, .knee = knee, .top = fmin(top, WIDEST_SCALE * knee)};
  scale.saturates = worst - lowest > scale.top;
  scale.digits =
      (int)fmin(7, fmax(3, 2 + log10(fabs(lowest) / (score_at_label(scale, 1) - lowest))));
  return scale;
}

/* The trial that the results name, or else the first with the lowest score. */
static const json_t *find_best(const json_t *results, const json_t *trials, double lowest) {
  static const char *const keys[] = {"representation", "standardize", "kernel", "sigma", "lambda"};
  const json_t *best = nullptr;
  for (size_t i = 0; i < json_array_size(trials); i++) {
    const json_t *trial = json_array_get(trials, i);
    bool is_named = !isnan(score_of(trial));
    for (int k = 0; k < KR_COUNT(keys); k++)
      is_named &= json_equal(json_object_get(trial, keys[k]), json_object_get(results, keys[k]));
    if (is_named)
      return trial;
    if (!best && score_of(trial) == lowest)
      best = trial;
  }
  return best;
}

static kr_phrase describe(const scan *self, const json_t *trial) {
  kr_phrase place = kr_phrase_of("σ = %s, λ = %s", kr_rounded(kr_number_in(trial, "sigma"), 4).text,
                                 kr_rounded(kr_number_in(trial, "lambda"), 3).text);
  if (isnan(score_of(trial)))
    return kr_phrase_of("failed at %s", place.text);
  return kr_phrase_of("%s %s%s%s at %s", self->criterion,
                      kr_rounded(score_of(trial), self->scale.digits + 1).text,
                      *self->unit ? " " : "", self->unit, place.text);
}

static void draw_trial(const kr_plot *plot, const scan *self, const json_t *trial, int64_t i) {
  bool failed = isnan(score_of(trial)), is_cell = !isnan(self->x.from[i]);
  kr_phrase colour =
      failed ? (kr_phrase){"#e2e4e8"} : kr_colour(shade_of(self->scale, score_of(trial)));
  kr_point at = kr_plot_place(plot, self->x.at[i], self->y.at[i]);
  kr_point from = kr_plot_place(plot, self->x.from[i], self->y.to[i]);
  kr_point to = kr_plot_place(plot, self->x.to[i], self->y.from[i]);
  fprintf(plot->out, "<g class='%s' fill='%s'><title>", failed ? "failed" : "trial", colour.text);
  kr_write_escaped(plot->out, describe(self, trial).text);
  if (is_cell)
    fprintf(plot->out, "</title><rect x='%.1f' y='%.1f' width='%.1f' height='%.1f'/>", from.x,
            from.y, to.x - from.x, to.y - from.y);
  else
    fprintf(plot->out, "</title><circle cx='%.1f' cy='%.1f' r='6.5'/>", at.x, at.y);
  if (failed)
    fprintf(plot->out, "<path d='M%.1f %.1fm-3-3l6 6m0-6l-6 6'/>", at.x, at.y);
  fputs("</g>\n", plot->out);
}

static void draw_legend(const kr_plot *plot, const scan *self) {
  kr_phrase labels[BAR_LABELS];
  for (int i = 0; i < BAR_LABELS; i++)
    labels[i] = kr_phrase_of("%s%s", i == BAR_LABELS - 1 && self->scale.saturates ? "≥" : "",
                             kr_rounded(score_at_label(self->scale, i), self->scale.digits).text);
  kr_plot_colour_bar(plot, self->criterion, 1, labels, BAR_LABELS);
}

/* Fills the work space, and makes the axes fit. */
static void lay_out(kr_plot *plot, const scan *self, const json_t *trials) {
  int64_t count = (int64_t)json_array_size(trials);
  for (int64_t i = 0; i < count; i++) {
    const json_t *trial = json_array_get(trials, (size_t)i);
    self->x.at[i] = log10(kr_number_in(trial, "sigma"));
    self->y.at[i] = log10(kr_number_in(trial, "lambda"));
    self->scores[i] = isnan(score_of(trial)) ? -INFINITY : -score_of(trial);
  }
  kr_find_cells(self->x, self->y, count, self->order);
  bool has_dots = false;
  for (int64_t i = 0; i < count; i++) {
    has_dots |= isnan(self->x.from[i]);
    kr_axis_include(&plot->x, fmin(self->x.at[i], self->x.from[i]));
    kr_axis_include(&plot->x, fmax(self->x.at[i], self->x.to[i]));
    kr_axis_include(&plot->y, fmin(self->y.at[i], self->y.from[i]));
    kr_axis_include(&plot->y, fmax(self->y.at[i], self->y.to[i]));
  }
  kr_axis_pad(&plot->x, has_dots ? 0.05 : 0);
  kr_axis_pad(&plot->y, has_dots ? 0.05 : 0);
  kr_order_by_key(self->order, count, self->scores); /* the worst first */
}

static void draw_map(const scan *self, const char *title, const json_t *trials, size_t hidden) {
  kr_plot plot = {.out = self->page->out,
                  .x = {.name = "kernel width σ", .is_log = true},
                  .y = {.name = "regularisation λ", .is_log = true},
                  .legend_rows = self->best ? 2 : 0};
  lay_out(&plot, self, trials);
  kr_plot_begin(&plot, "map", title);
  size_t count = json_array_size(trials), failed = 0;
  int64_t best = -1;
  for (size_t k = 0; k < 2 * count; k++) { /* cells, then dots over them */
    int64_t i = self->order[k < count ? k : k - count];
    const json_t *trial = json_array_get(trials, (size_t)i);
    if ((k < count) == !isnan(self->x.from[i])) {
      draw_trial(&plot, self, trial, i);
      failed += isnan(score_of(trial));
      best = trial == self->best ? i : best;
    }
  }
  const json_t *lowest = json_array_get(trials, (size_t)(best < 0 ? self->order[count - 1] : best));
  if (best >= 0) {
    kr_point at = kr_plot_place(&plot, self->x.at[best], self->y.at[best]);
    fprintf(plot.out,
            "<path class='best' d='M%.1f %.1fm0-10l2.6 6.4 6.9.5-5.3 4.5 1.7 6.7-5.9-3.7-5.9 3.7 "
            "1.7-6.7-5.3-4.5 6.9-.5z'/>\n",
            at.x, at.y);
  }
  if (self->best)
    draw_legend(&plot, self);
  kr_plot_end(
      &plot, kr_phrase_of(
                 "%s%s%s",
                 failed < count ? kr_phrase_of("%s: %s. ", best < 0 ? "Best here" : "★ Best of all",
                                               describe(self, lowest).text)
                                      .text
                                : "",
                 failed ? kr_phrase_of("× Failed: %zu. ", failed).text : "",
                 hidden ? kr_phrase_of("Off the log axes, in all maps: %zu.", hidden).text : "")
                 .text);
}

/* The trials of each map, under its title. Returns how many have no place on log axes. */
static size_t sort_into_maps(json_t *trials, json_t *maps) {
  size_t hidden = 0;
  for (size_t i = 0; i < json_array_size(trials); i++) {
    json_t *trial = json_array_get(trials, i);
    if (!(kr_number_in(trial, "sigma") > 0 && kr_number_in(trial, "lambda") > 0)) {
      hidden++;
      continue;
    }
    kr_phrase title =
        kr_phrase_of("%s%s, %s kernel", kr_text_in(trial, "representation", "features"),
                     json_is_true(json_object_get(trial, "standardize")) ? " (standardised)" : "",
                     kr_text_in(trial, "kernel", "unnamed"));
    if (!json_object_get(maps, title.text))
      json_object_set_new(maps, title.text, json_array());
    json_array_append(json_object_get(maps, title.text), trial);
  }
  return hidden;
}

static kr_direction take_direction(kr_context *context, kr_pool *pool, int64_t count) {
  return (kr_direction){KR_TAKE(context, pool, double, count),
                        KR_TAKE(context, pool, double, count),
                        KR_TAKE(context, pool, double, count)};
}

void kr_draw_trials(const kr_page *page) {
  json_t *trials = json_object_get(page->results, "trials"), *maps = json_object(), *members;
  const char *criterion = kr_text_in(page->results, "criterion", ""), *title;
  bool is_likelihood = strcmp(criterion, "likelihood") == 0;
  int64_t count = (int64_t)json_array_size(trials);
  kr_pool pool = {};
  scan self = {.page = page,
               .criterion = is_likelihood                    ? "−log L"
                            : strcmp(criterion, "mae") == 0  ? "MAE"
                            : strcmp(criterion, "rmse") == 0 ? "RMSE"
                                                             : "score",
               .unit = is_likelihood ? "" : page->unit,
               .x = take_direction(page->context, &pool, count),
               .y = take_direction(page->context, &pool, count),
               .scores = KR_TAKE(page->context, &pool, double, count),
               .order = KR_TAKE(page->context, &pool, int64_t, count)};
  if (page->context->status == KR_OK) {
    size_t hidden = sort_into_maps(trials, maps);
    self.scale = choose_scale(&self, trials);
    self.best = find_best(page->results, trials, self.scale.lowest);
    json_object_foreach(maps, title, members) {
      draw_map(&self, title, members, hidden);
    }
  }
  json_decref(maps);
  kr_pool_release(&pool);
}
