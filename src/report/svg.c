#include "report/svg.h"

#include "base/memory.h"

#include <math.h>

enum {
  LEFT = KR_FRAME_LEFT,
  TOP = KR_FRAME_TOP,
  RIGHT = LEFT + KR_FRAME_WIDTH,
  BOTTOM = TOP + KR_FRAME_HEIGHT,
  LEGEND_TOP = BOTTOM + 54,
  ROW = 22
};

kr_point kr_plot_place(const kr_plot *plot, double scaled_x, double scaled_y) {
  return (kr_point){
      LEFT + KR_FRAME_WIDTH * ((scaled_x - plot->x.low) / (plot->x.high - plot->x.low)),
      BOTTOM - KR_FRAME_HEIGHT * ((scaled_y - plot->y.low) / (plot->y.high - plot->y.low))};
}

static void draw_segment(const kr_plot *plot, const char *style, kr_point from, kr_point to) {
  fprintf(plot->out, "<line class='%s' x1='%.1f' y1='%.1f' x2='%.1f' y2='%.1f'/>\n", style, from.x,
          from.y, to.x, to.y);
}

void kr_plot_line(const kr_plot *plot, const char *style, double x0, double y0, double x1,
                  double y1) {
  double low = plot->y.low, high = plot->y.high;
  if (!isfinite(x1 - x0) || !isfinite(y1 - y0) || fmax(y0, y1) < low || fmin(y0, y1) > high)
    return;
  double from = fmin(fmax(y0, low), high), to = fmin(fmax(y1, low), high);
  draw_segment(
      plot, style,
      kr_plot_place(plot, from == y0 ? x0 : x0 + (from - y0) / (y1 - y0) * (x1 - x0), from),
      kr_plot_place(plot, to == y1 ? x1 : x0 + (to - y0) / (y1 - y0) * (x1 - x0), to));
}

void kr_plot_dot(const kr_plot *plot, const char *style, kr_point at) {
  fprintf(plot->out, "<circle class='%s' cx='%.1f' cy='%.1f' r='4'/>\n", style, at.x, at.y);
}

void kr_plot_text(const kr_plot *plot, const char *style, kr_point at, const char *text) {
  fprintf(plot->out, "<text class='%s' x='%.1f' y='%.1f'>", style, at.x, at.y);
  kr_write_escaped(plot->out, text);
  fputs("</text>\n", plot->out);
}

static void draw_axes(const kr_plot *plot) {
  kr_ticks ticks;
  kr_axis_ticks(&plot->x, &ticks);
  for (int i = 0; i < ticks.count; i++) {
    double x = kr_plot_place(plot, ticks.scaled[i], 0).x;
    bool is_major = *ticks.labels[i].text;
    draw_segment(plot, "tick", (kr_point){x, BOTTOM}, (kr_point){x, BOTTOM + (is_major ? 6 : 3)});
    if (is_major) {
      draw_segment(plot, "grid", (kr_point){x, TOP}, (kr_point){x, BOTTOM});
      kr_plot_text(plot, "x", (kr_point){x, BOTTOM + 17}, ticks.labels[i].text);
    }
  }
  kr_plot_text(plot, "name", (kr_point){(LEFT + RIGHT) / 2.0, BOTTOM + 39}, ticks.title.text);
  kr_axis_ticks(&plot->y, &ticks);
  for (int i = 0; i < ticks.count; i++) {
    double y = kr_plot_place(plot, 0, ticks.scaled[i]).y;
    bool is_major = *ticks.labels[i].text;
    draw_segment(plot, "tick", (kr_point){LEFT - (is_major ? 6 : 3), y}, (kr_point){LEFT, y});
    if (is_major) {
      draw_segment(plot, "grid", (kr_point){LEFT, y}, (kr_point){RIGHT, y});
      kr_plot_text(plot, "y", (kr_point){LEFT - 9, y}, ticks.labels[i].text);
    }
  }
  fputs("<g transform='rotate(-90)'>", plot->out);
  kr_plot_text(plot, "name", (kr_point){-(TOP + BOTTOM) / 2.0, 9}, ticks.title.text);
  fputs("</g>\n", plot->out);
}

void kr_plot_begin(const kr_plot *plot, const char *kind, const char *title) {
  fprintf(plot->out, "<figure class='%s'><h3>", kind);
  kr_write_escaped(plot->out, title);
  fprintf(plot->out, "</h3>\n<svg viewBox='0 0 %d %d' role='img' aria-label='", RIGHT + 24,
          LEGEND_TOP + ROW * plot->legend_rows);
  kr_write_escaped(plot->out, title);
  fputs("'>\n", plot->out);
  draw_axes(plot);
}

void kr_plot_end(const kr_plot *plot, const char *caption) {
  fprintf(plot->out, "<rect class='frame' x='%d' y='%d' width='%d' height='%d'/></svg>\n", LEFT,
          TOP, KR_FRAME_WIDTH, KR_FRAME_HEIGHT);
  fputs("<figcaption>", plot->out);
  kr_write_escaped(plot->out, caption);
  fputs("</figcaption></figure>\n", plot->out);
}

void kr_plot_key(kr_plot *plot, const char *style, bool has_dot, const char *text,
                 const char *exponent) {
  int row = plot->keys / 2, column = plot->keys++ % 2;
  double x = LEFT - 30 + column * 190, y = LEGEND_TOP + ROW * (row + 0.5);
  fputs("<g class='legend'>", plot->out);
  draw_segment(plot, style, (kr_point){x, y}, (kr_point){x + 24, y});
  if (has_dot)
    kr_plot_dot(plot, style, (kr_point){x + 12, y});
  fprintf(plot->out, "<text x='%.1f' y='%.1f'>", x + 30, y);
  kr_write_escaped(plot->out, text);
  fputs("<tspan dy='-6'>", plot->out);
  kr_write_escaped(plot->out, exponent);
  fputs("</tspan></text></g>\n", plot->out);
}

kr_phrase kr_colour(double shade) {
  /* Samples of viridis (van der Walt and Smith, CC0), which survives colour blindness and grey. */
  static const int stops[][3] = {{68, 1, 84},    {71, 45, 123},  {59, 82, 139},
                                 {44, 114, 142}, {33, 145, 140}, {40, 174, 128},
                                 {94, 201, 98},  {173, 220, 48}, {253, 231, 37}};
  double place = fmin(fmax(shade, 0), 1) * (KR_COUNT(stops) - 1);
  int below = (int)fmin(place, KR_COUNT(stops) - 2);
  long rgb = 0;
  for (int c = 0; c < 3; c++)
    rgb = 256 * rgb +
          lround(stops[below][c] + (place - below) * (stops[below + 1][c] - stops[below][c]));
  return kr_phrase_of("#%06lx", rgb);
}

void kr_plot_colour_bar(const kr_plot *plot, const char *title, double first,
                        const kr_phrase *labels, int count) {
  enum { STEPS = 36, STEP = KR_FRAME_WIDTH / STEPS, BAR_TOP = LEGEND_TOP + 6, HEIGHT = 11 };
  fputs("<g class='legend'>", plot->out);
  for (int i = 0; i < STEPS; i++)
    fprintf(plot->out, "<rect x='%d' y='%d' width='%d' height='%d' fill='%s'/>", LEFT + i * STEP,
            BAR_TOP, STEP, HEIGHT, kr_colour(fabs(first - i / (STEPS - 1.0))).text);
  for (int i = 0; i < count; i++) {
    double x = LEFT + KR_FRAME_WIDTH * i / (count - 1.0), y = BAR_TOP + HEIGHT;
    draw_segment(plot, "tick", (kr_point){x, y}, (kr_point){x, y + 4});
    kr_plot_text(plot, "bar", (kr_point){x, y + 14}, labels[i].text);
  }
  kr_plot_text(plot, "bar-name", (kr_point){LEFT - 9, BAR_TOP + HEIGHT / 2.0}, title);
  fputs("</g>\n", plot->out);
}
