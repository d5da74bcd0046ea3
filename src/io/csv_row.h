/* The cells of a table's rows, and the layout of the table that its first rows show. */
#pragma once

#include "io/lines.h"

typedef struct {
  kr_span text; /* without quotes or blanks around it; quotes inside it are still doubled */
  enum { KR_CSV_MISSING, KR_CSV_NUMBER, KR_CSV_TEXT } kind;
  double number;
  char decimal_mark; /* if the separator leaves a choice and the number has one; else 0 */
} kr_csv_cell;

/* Starts as `{}` with a separator: a blank stands for any run of blanks. */
typedef struct {
  char separator;
  kr_csv_cell *cells; /* release with kr_free */
  int64_t line, count;
  int64_t filled; /* the cells up to the last that is not empty */
  int64_t numbers, texts;
  bool is_comment, has_open_quote;
} kr_csv_row;

/* Reads the next row, which may be empty. False at the end, or after a failure. */
bool kr_csv_next_row(kr_lines *lines, kr_csv_row *row);

typedef struct {
  char separator;
  int64_t header_line; /* 0 without a header */
  int64_t first_line;  /* of the header or the data, past any title */
  int64_t width;
  bool may_be_header; /* the first row of data has text among its numbers */
} kr_csv_layout;

/* Looks at the first rows, and rewinds. */
bool kr_csv_find_layout(kr_lines *lines, kr_csv_layout *layout);
