/* Numbers as text, exactly and whatever the locale. */
#pragma once

/* True if all the text is one number, with `point` as its decimal mark. The exponent may follow e,
 * d or *^; nan and inf count as numbers. The value is correctly rounded. */
bool kr_parse_number(const char *text, const char *end, char point, double *value);

/* Text that reads back as the same number. */
typedef struct {
  char text[32];
} kr_number_text;
kr_number_text kr_format_number(double value);
