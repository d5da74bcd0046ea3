#include "data/number.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_DIGITS = 1100, LARGEST_EXACT_POWER = 22 };

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static const char *skip_sign(const char *text, const char *end, bool *negative) {
  *negative = text < end && *text == '-';
  return text + (*negative || (text < end && *text == '+'));
}

static bool parse_nonfinite(const char *text, const char *end, bool negative, double *value) {
  bool is_nan = end - text == 3 && strncasecmp(text, "nan", 3) == 0;
  *value = is_nan ? NAN : negative ? -INFINITY : INFINITY;
  return is_nan || ((end - text == 3 || end - text == 8) &&
                    strncasecmp(text, "infinity", (size_t)(end - text)) == 0);
}

static bool parse_exponent(const char *text, const char *end, int *exponent) {
  if (end - text > 2 && text[0] == '*' && text[1] == '^')
    text++;
  else if (*text != 'e' && *text != 'E' && *text != 'd' && *text != 'D')
    return false;
  bool negative;
  const char *digits = text = skip_sign(text + 1, end, &negative);
  int size = 0;
  for (; text < end && is_digit(*text); text++)
    size = size < 100000 ? size * 10 + (*text - '0') : size;
  *exponent += negative ? -size : size;
  return text == end && text > digits;
}

/* Without a decimal mark, strtod reads the same in every locale. */
static double round_digits(const char *text, const char *end, int exponent) {
  char plain[MAX_DIGITS + 16], *next = plain;
  for (; text < end; text++)
    if (is_digit(*text))
      *next++ = *text;
  *next++ = 'e';
  *next++ = exponent < 0 ? '-' : '+';
  for (int place = 1000000; place; place /= 10)
    *next++ = (char)('0' + abs(exponent) / place % 10);
  *next = '\0';
  return strtod(plain, nullptr);
}

bool kr_parse_number(const char *text, const char *end, char point, double *value) {
  static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  if (end - text > MAX_DIGITS)
    return false;
  bool negative;
  const char *start = text = skip_sign(text, end, &negative);
  uint64_t mantissa = 0;
  int digits = 0, exponent = 0;
  for (; text < end && is_digit(*text); text++, digits++)
    mantissa = mantissa * 10 + (uint64_t)(*text - '0');
  if (text < end && *text == point)
    for (text++; text < end && is_digit(*text); text++, digits++, exponent--)
      mantissa = mantissa * 10 + (uint64_t)(*text - '0');
  if (!digits)
    return parse_nonfinite(start, end, negative, value);
  if (text < end && !parse_exponent(text, end, &exponent))
    return false;
  /* Clinger's case: both operands are exact, so the one operation rounds correctly. */
  double size;
  if (digits > 19 || mantissa > (uint64_t)1 << 53 || abs(exponent) > LARGEST_EXACT_POWER)
    size = round_digits(start, text, exponent);
  else
    size =
        exponent < 0 ? (double)mantissa / powers[-exponent] : (double)mantissa * powers[exponent];
  *value = negative ? -size : size;
  return true;
}

kr_number_text kr_format_number(double value) {
  kr_number_text number;
  double again = NAN;
  for (int digits = 15; digits <= 17 && again != value; digits += 2) {
    int length = snprintf(number.text, sizeof number.text, "%.*g", digits, value);
    char *comma = strchr(number.text, ',');
    if (comma)
      *comma = '.';
    if (digits < 17)
      kr_parse_number(number.text, number.text + length, '.', &again);
  }
  return number;
}
