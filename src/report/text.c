#include "report/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static bool continues_character(char byte) {
  return (byte & 0xc0) == 0x80;
}

kr_phrase kr_phrase_of(const char *format, ...) {
  kr_phrase phrase;
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
  va_end(arguments);
  if (length >= (int)sizeof phrase.text) {
    size_t end = sizeof phrase.text - sizeof "…";
    while (end && continues_character(phrase.text[end]))
      end--;
    memcpy(phrase.text + end, "…", sizeof "…");
  }
  return phrase;
}

kr_phrase kr_shorten(const char *text, int length) {
  int end = 0;
  text = text ? text : "";
  while (text[end] && (continues_character(text[end]) || length-- > 0))
    end++;
  return kr_phrase_of("%.*s%s", end, text, text[end] ? "…" : "");
}

kr_phrase kr_rounded(double value, int digits) {
  const char *sign = value < 0 ? "−" : "";
  kr_phrase size = kr_phrase_of("%.*g", digits, fabs(value));
  char *mark = strchr(size.text, 'e');
  if (!mark)
    return kr_phrase_of("%s%s", sign, size.text);
  long exponent = strtol(mark + 1, nullptr, 10);
  if (exponent > 0 && exponent < 6)
    return kr_phrase_of("%s%.0f", sign, strtod(size.text, nullptr));
  *mark = '\0';
  return kr_phrase_of("%s%se%s%ld", sign, size.text, exponent < 0 ? "−" : "", labs(exponent));
}

void kr_write_escaped(FILE *out, const char *text) {
  for (; *text; text++)
    if (strchr("<>&\"'", *text))
      fprintf(out, "&#%d;", *text);
    else
      fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
}

double kr_number_in(const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *kr_text_in(const json_t *object, const char *key, const char *fallback) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : fallback;
}

kr_phrase kr_force_unit(const char *energy_unit, const char *length_unit) {
  if (!energy_unit || !*energy_unit)
    return (kr_phrase){""};
  length_unit = length_unit ? length_unit : "length";
  return kr_phrase_of("%s/%s", energy_unit, strcmp(length_unit, "angstrom") ? length_unit : "Å");
}
