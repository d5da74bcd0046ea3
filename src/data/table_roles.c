/* Telling from a table's values which column is the label, and which only numbers the rows. */
#include "base/comm.h"
#include "base/random.h"
#include "base/sort.h"
#include "data/columns.h"
#include "data/findings.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"

#include <strings.h>

enum { FEWEST_ROWS = 10, MOST_ROWS = 1000, MOST_COLUMNS = 32, MOST_CANDIDATES = 8 };

/* Fills `values`, row-major, with those columns at unit variance; a cell without a number is 0. */
static void standardize(const kr_data *rows, const int64_t *columns, int width, double *values) {
  int64_t count = rows->samples.total;
  for (int j = 0; j < width; j++) {
    double mean = 0, variance = 0;
    for (int64_t i = 0; i < count; i++) {
      kr_sample sample = kr_data_sample(rows, i);
      double cell = kr_sample_cell(&sample, columns[j]);
      mean += (values[i * width + j] = isfinite(cell) ? cell : 0) / (double)count;
    }
    for (int64_t i = 0; i < count; i++)
      variance += pow(values[i * width + j] -= mean, 2) / (double)count;
    for (int64_t i = 0; variance > 0 && i < count; i++)
      values[i * width + j] /= sqrt(variance);
  }
}

/* The share of a column's variance that the others leave open, by each row's nearest neighbour in
 * them (the delta test of Pi and Peterson). */
static double unexplained(const double *values, int64_t count, int width, int column) {
  double sum = 0, variance = 0;
  for (const double *row = values; row < values + count * width; row += width) {
    double least = INFINITY, difference = 0;
    for (const double *other = values; other < values + count * width; other += width) {
      double distance = 0;
      for (int j = 0; j < width; j++)
        distance += j == column ? 0 : (row[j] - other[j]) * (row[j] - other[j]);
      if (other != row && distance < least) {
        least = distance;
        difference = row[column] - other[column];
      }
    }
    sum += difference * difference / 2;
    variance += row[column] * row[column];
  }
  return variance > 0 ? sum / variance : INFINITY;
}

static bool is_number_column(const kr_data *data, int64_t column) {
  return column >= 0 && strcmp(kr_name_at(data->schema.kinds, column), "number") == 0;
}

/* A table's columns of numbers that the options leave free. Zero if they are too many to judge. */
static int list_columns(const kr_options *options, const kr_data *data,
                        int64_t columns[MOST_COLUMNS]) {
  int count = 0;
  for (int64_t j = 0; j < kr_name_count(data->schema.columns); j++) {
    const char *name = kr_name_at(data->schema.columns, j);
    if (!is_number_column(data, j) || kr_has_other_role(data, nullptr, options, j) ||
        strcmp(name, KR_INDEX_COLUMN) == 0 ||
        strncasecmp(name, "sample_weight", strlen("sample_weight")) == 0)
      continue;
    if (count == MOST_COLUMNS)
      return 0;
    columns[count++] = j;
  }
  return count;
}

/* Places in `columns`, likeliest first: the usual names and, after x and y, the last column. */
static int list_candidates(const kr_data *data, const int64_t *columns, int width,
                           int candidates[MOST_CANDIDATES]) {
  int count = 0, coordinate = -1;
  for (const char *const *name = kr_usual_labels; *name; name++)
    for (int j = 0; j < width; j++)
      if (columns[j] == kr_column_find(data, *name) && kr_is_coordinate(data, columns[j]))
        coordinate = j;
      else if (columns[j] == kr_column_find(data, *name))
        candidates[count++] = j;
  if (coordinate < 0 || count)
    return count;
  /* What follows x and y may be z, or a function of them; or the error of y. */
  const char *last = kr_name_at(data->schema.columns, columns[width - 1]);
  bool qualifies = kr_parse_name(last).qualifier != KR_VALUE || strcasecmp(last, "dy") == 0;
  if (!qualifies && coordinate < width - 1)
    candidates[count++] = width - 1;
  candidates[count++] = coordinate;
  return count;
}

bool kr_find_label(kr_context *context, const kr_options *options, kr_data *data) {
  /* A later candidate must be this much better determined. */
  constexpr double CLEARLY_BETTER = 0.5;
  if (!data->schema.is_table || data->schema.attached || options->labels.count)
    return true;
  int64_t columns[MOST_COLUMNS], chosen[MOST_ROWS], count = kr_min(MOST_ROWS, data->samples.total);
  int candidates[MOST_CANDIDATES],
      width = list_columns(options, data, columns),
      candidate_count = list_candidates(data, columns, width, candidates), best = 0;
  if (candidate_count > 1 && count >= FEWEST_ROWS) {
    kr_data *rows = nullptr;
    double *values = kr_allocate(context, count * width, sizeof *values), least = INFINITY;
    kr_stratified_sample(0, data->samples.total, count, chosen);
    if (kr_data_replicate(context, data, chosen, count, &rows))
      standardize(rows, columns, width, values);
    for (int i = 0; rows && i < candidate_count; i++) {
      double share = unexplained(values, count, width, candidates[i]);
      if (share < CLEARLY_BETTER * least) {
        least = share;
        best = i;
      }
    }
    kr_broadcast(context, &best, sizeof best, 0);
    kr_data_destroy(&rows);
    kr_free(values);
  }
  if (candidate_count > 1 || (candidate_count && kr_is_coordinate(data, columns[candidates[0]])))
    data->schema.findings.label = columns[candidates[best]];
  return context->status == KR_OK;
}

bool kr_is_index_name(const char *name) {
  static const char *const names[] = {"id", "idx", "index",  "row",      "rowid", "rownumber",
                                      "no", "nr",  "serial", "sampleid", nullptr};
  size_t length = strlen(name);
  return kr_is_one_of(kr_parse_name(name).method, names) || strcmp(name, "#") == 0 ||
         strcasecmp(name, "sample") == 0 ||
         (length > 3 && strcasecmp(name + length - 3, "_id") == 0);
}

static double value_at(const kr_data *data, int64_t index, int64_t column, bool in_matrix) {
  kr_sample sample = kr_data_sample(data, index);
  return in_matrix ? sample.features[column] : kr_sample_cell(&sample, column);
}

static void gather(const kr_context *context, const kr_data *data, int64_t column, bool in_matrix,
                   double *values) {
  memset(values, 0, (size_t)data->samples.total * sizeof *values);
  for (int64_t i = 0; i < data->samples.local.count; i++)
    values[data->samples.first + i] = value_at(data, i, column, in_matrix);
  kr_sum(context, values, data->samples.total);
}

/* Whether it counts up by 1, but for dropped rows and a new start in each file. */
static bool counts_rows(const double *values, int64_t total, int64_t parts) {
  int64_t ones = 0, restarts = 0;
  for (int64_t i = 1; i < total; i++) {
    ones += values[i] == values[i - 1] + 1;
    restarts += values[i] <= values[i - 1];
  }
  return 2 * ones >= total && restarts < kr_max(parts, 1);
}

static bool are_distinct(const double *values, int64_t total, int64_t *order) {
  kr_order_by_key(order, total, values);
  for (int64_t i = 1; i < total; i++)
    if (values[order[i]] == values[order[i - 1]])
      return false;
  return true;
}

/* As in a time series: labels have a trend, or are like their neighbours', beyond chance. */
static bool follow_row_order(const double *labels, int64_t total) {
  double mean = 0, variance = 0, lagged = 0, trend = 0, size = (double)total;
  for (int64_t i = 0; i < total; i++)
    mean += isfinite(labels[i]) ? labels[i] / size : 0;
  for (int64_t i = 0; i < total; i++) {
    double deviation = isfinite(labels[i]) ? labels[i] - mean : 0;
    variance += deviation * deviation;
    lagged += i && isfinite(labels[i - 1]) ? deviation * (labels[i - 1] - mean) : 0;
    trend += deviation * ((double)i / size - 0.5) * sqrt(12);
  }
  return fmax(fabs(lagged) / variance, fabs(trend) / sqrt(variance * size)) >
         fmin(3 / sqrt(size), 0.5);
}

/* Sets `rules_out[j]` unless column j may number the rows, from a glance at this rank's. */
static void glance(const kr_data *data, int64_t width, bool in_matrix, double *rules_out) {
  for (int64_t j = 0; j < width; j++) {
    int64_t repeats = 0;
    for (int64_t i = 0; i < data->samples.local.count && rules_out[j] == 0; i++) {
      double value = value_at(data, i, j, in_matrix);
      repeats += i && value == value_at(data, i - 1, j, in_matrix);
      rules_out[j] = !kr_is_whole(value, 0, 0x1p53) || repeats > 0;
    }
  }
}

bool kr_find_row_number(kr_context *context, const kr_options *options, const json_t *labels,
                        kr_data *data) {
  const kr_schema *schema = &data->schema;
  bool in_matrix = !schema->is_table;
  int64_t total = data->samples.total,
          width = in_matrix ? schema->feature_count : kr_name_count(schema->columns);
  int64_t features = width;
  for (int64_t j = 0; !in_matrix && j < width; j++)
    features -= !is_number_column(data, j) || kr_has_other_role(data, labels, options, j) ||
                strcmp(kr_name_at(schema->columns, j), KR_INDEX_COLUMN) == 0;
  if (schema->has_structures || schema->representation || !labels || features < 2 ||
      total < FEWEST_ROWS)
    return true;
  kr_pool pool = {};
  double *rules_out = KR_TAKE(context, &pool, double, width),
         *values = KR_TAKE(context, &pool, double, total);
  int64_t *order = KR_TAKE(context, &pool, int64_t, total),
          *found = &data->schema.findings.row_number;
  bool ok = kr_agree(context);
  if (ok) {
    glance(data, width, in_matrix, rules_out);
    kr_maximize(context, rules_out, width);
  }
  for (int64_t j = 0; ok && *found < 0 && j < width; j++) {
    const char *name = in_matrix ? "" : kr_name_at(schema->columns, j);
    if (rules_out[j] != 0 || (!in_matrix && (kr_has_other_role(data, labels, options, j) ||
                                             strcmp(name, KR_INDEX_COLUMN) == 0)))
      continue;
    gather(context, data, j, in_matrix, values);
    bool counts = counts_rows(values, total, kr_name_count(schema->parts));
    if (kr_is_index_name(name) && (counts || are_distinct(values, total, order))) {
      *found = j;
    } else if (counts) {
      gather(context, data, kr_column_find(data, kr_name_at(labels, 0)), false, values);
      *found = follow_row_order(values, total) ? -1 : j;
    }
  }
  kr_pool_release(&pool);
  return ok;
}
