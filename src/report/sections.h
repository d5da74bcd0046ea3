/* The parts of a page. Each writes nothing if its input is absent. */
#pragma once

#include "report/text.h"

typedef struct {
  kr_context *context;
  FILE *out; /* NULL but on rank 0 */
  json_t *results;
  const char *unit;     /* of the errors in the results, or "" */
  kr_phrase force_unit; /* likewise */
} kr_page;

/* Collective. Parity plots, and histograms of the errors. */
bool kr_draw_predictions(const kr_page *page, const kr_predictions *predictions,
                         const kr_options *options);

/* The rest are for rank 0, and fail locally. */
void kr_draw_trials(const kr_page *page);
void kr_draw_learning_curves(const kr_page *page);
void kr_draw_convergence(const kr_page *page);
void kr_draw_search_curve(const kr_page *page);
void kr_write_tables(const kr_page *page);
