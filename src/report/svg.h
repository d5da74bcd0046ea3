/* One figure: a frame with two axes, marks in it, and a legend and a caption below. */
#pragma once

#include "report/axis.h"

/* The frame, in pixels. */
enum { KR_FRAME_LEFT = 78, KR_FRAME_TOP = 10, KR_FRAME_WIDTH = 324, KR_FRAME_HEIGHT = 300 };

typedef struct {
  FILE *out;
  kr_plot_axis x, y;
  int legend_rows; /* of two keys each; a colour bar takes two */
  int keys;        /* so far */
} kr_plot;

/* In pixels. */
typedef struct {
  double x, y;
} kr_point;

kr_point kr_plot_place(const kr_plot *plot, double scaled_x, double scaled_y);

/* The axes must be padded. Styles and kinds are classes of the page's style sheet. */
void kr_plot_begin(const kr_plot *plot, const char *kind, const char *title);
void kr_plot_end(const kr_plot *plot, const char *caption);

/* Between scaled values, and cut off at the top and the bottom of the frame. */
void kr_plot_line(const kr_plot *plot, const char *style, double x0, double y0, double x1,
                  double y1);
void kr_plot_dot(const kr_plot *plot, const char *style, kr_point at);
void kr_plot_text(const kr_plot *plot, const char *style, kr_point at, const char *text);

/* Adds a line, with or without a dot, to the legend. `exponent` follows the text, raised. */
void kr_plot_key(kr_plot *plot, const char *style, bool has_dot, const char *text,
                 const char *exponent);

/* From dark at 0 to light at 1. */
kr_phrase kr_colour(double shade);

/* The labels are spread evenly from the shade `first` to that at the other end. */
void kr_plot_colour_bar(const kr_plot *plot, const char *title, double first,
                        const kr_phrase *labels, int count);
