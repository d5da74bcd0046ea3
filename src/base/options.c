
#include "base/options.h"

#include "base/choice.h"
#include "base/lists.h"
#include "base/option_table.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_real(kr_option_type type) {
  return type == KR_POSITIVE_OPTION || type == KR_SIGNED_OPTION || type == KR_DURATION_OPTION;
}

/* Bytes in a unit such as "G", "GB" or "GiB"; zero for anything else. */
static double size_unit(const char *suffix) {
  static const char prefixes[] = "kmgtp";
  suffix += strspn(suffix, " ");
  const char *prefix = *suffix ? strchr(prefixes, *suffix | 0x20) : nullptr;
  const char *rest = prefix ? suffix + 1 : suffix;
  double power = prefix ? (double)(prefix - prefixes + 1) : 0;
  if (!*rest || strcasecmp(rest, "b") == 0)
    return pow(1000, power);
  return strcasecmp(rest, "ib") == 0 ? pow(1024, power) : 0;
}

/* Seconds in what follows a first number: nothing, a unit, or the rest of SLURM's MM:SS, HH:MM:SS
 * or D-HH:MM:SS. Zero for anything else. */
static double duration(double first, const char *rest) {
  static const char units[] = "smhd";
  static const double seconds[] = {1, 60, 3600, 86400};
  const char *unit = strchr(units, *rest ? *rest | 0x20 : 's');
  if (unit && (!*rest || !rest[1]))
    return first * seconds[unit - units];
  int parts = 0, least = *rest == '-' ? 3 : 1, most = *rest == '-' ? 3 : 2;
  for (char *end; (*rest == ':' || (!parts && *rest == '-')) && isdigit((unsigned char)rest[1]);
       rest = end, parts++)
    first = first * (*rest == '-' ? 24 : 60) + (double)strtol(rest + 1, &end, 10);
  return *rest || parts < least || parts > most ? 0 : first;
}

/* `value` is NaN for text that is no number. */
static bool check_number(kr_context *context, int field, double value, const char *text) {
  static const char *const expected[] = {[KR_POSITIVE_OPTION] = "a number above zero",
                                         [KR_SIGNED_OPTION] = "a number other than zero",
                                         [KR_COUNT_OPTION] = "a whole number from 1",
                                         [KR_INDEX_OPTION] = "a whole number from 0",
                                         [KR_BYTES_OPTION] = "a size such as 500M or 12G",
                                         [KR_DURATION_OPTION] =
                                             "a time such as 90 (seconds), 30m, 12h or 1-12:00:00"};
  kr_option_type type = kr_option_table[field].field.type;
  double size = type == KR_SIGNED_OPTION ? fabs(value) : value;
  if (!(type == KR_INDEX_OPTION ? size >= 0 : size > 0) ||
      (!is_real(type) && value != floor(value)))
    return kr_fail(context, KR_ERROR_ARGUMENT, "--%s takes %s, not '%s'",
                   kr_option_table[field].name, expected[type], text);
  return size <= kr_option_table[field].field.most ||
         kr_fail(context, KR_ERROR_ARGUMENT, "--%s may be at most %g, not '%s'",
                 kr_option_table[field].name, kr_option_table[field].field.most, text);
}

static void set_number(kr_context *context, int field, const char *text, void *target) {
  kr_option_type type = kr_option_table[field].field.type;
  char *end;
  double value = kr_strtod(text, &end);
  if (type == KR_BYTES_OPTION)
    value = floor(value * size_unit(end));
  if (type == KR_DURATION_OPTION)
    value = duration(value, end);
  if (end == text || (*end && type != KR_BYTES_OPTION && type != KR_DURATION_OPTION))
    value = NAN;
  if (!check_number(context, field, value, text))
    return;
  if (is_real(type))
    *(double *)target = value;
  else
    *(int64_t *)target = (int64_t)value;
}

static void set_flag(kr_context *context, const char *name, const char *text, bool *target) {
  static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
  kr_word subject;
  snprintf(subject.text, sizeof subject.text, "value for --%s", name);
  int word = text && *text ? KR_CHOOSE(context, subject.text, text, words) : 1;
  if (word >= 0)
    *target = word % 2;
}

static double number_in(kr_option_type type, const void *field) {
  return is_real(type) ? *(const double *)field : (double)*(const int64_t *)field;
}

static void check_list(kr_context *context, const char *name, const kr_name_list *list) {
  bool is_sound = list->count >= 0 && list->count <= KR_MAX_NAMES;
  for (int i = 0; is_sound && i < list->count; i++)
    is_sound = list->names[i] != nullptr;
  if (!is_sound)
    kr_fail(context, KR_ERROR_ARGUMENT,
            "the list for --%s needs a count from 0 to %d, and as many names", name, KR_MAX_NAMES);
}

bool kr_check_options(kr_context *context, const kr_options *options) {
  for (int i = 0; i < kr_option_count; i++) {
    const void *field = (const char *)options + kr_option_table[i].field.offset;
    kr_option_type type = kr_option_table[i].field.type;
    if (type == KR_LIST_OPTION) {
      check_list(context, kr_option_table[i].name, field);
    } else if (type >= KR_POSITIVE_OPTION && number_in(type, field) != 0) {
      kr_word text;
      snprintf(text.text, sizeof text.text, "%g", number_in(type, field));
      check_number(context, i, number_in(type, field), text.text);
    }
  }
  if (options->standardize && options->no_standardize)
    kr_fail(context, KR_ERROR_ARGUMENT, "give --standardize or --no-standardize, not both");
  for (int i = 0; i < KR_COUNT(options->reserved); i++)
    if (options->reserved[i])
      kr_fail(context, KR_ERROR_ARGUMENT,
              "the options have a field that this version does not know; start them from zeros");
  return context->status == KR_OK;
}

bool kr_option_at(int index, kr_option_info *info) {
  if (index < 0 || index >= kr_option_count)
    return false;
  const kr_option *row = &kr_option_table[index];
  *info = (kr_option_info){row->name,
                           row->value,
                           row->topics,
                           row->help,
                           row->field.type == KR_LIST_OPTION,
                           row->field.type == KR_PROGRAM_OPTION};
  return true;
}

size_t kr_options_size(void) {
  return sizeof(kr_options);
}

kr_status kr_options_set(kr_context *context, kr_options *options, const char *name,
                         const char *text) {
  kr_recover(context);
  int field =
      kr_choose(context, "option", name, kr_option_table, kr_option_count, sizeof *kr_option_table);
  if (field < 0)
    return context->status;
  void *target = (char *)options + kr_option_table[field].field.offset;
  kr_name_list *list = target;
  if (kr_option_table[field].field.type == KR_PROGRAM_OPTION)
    kr_fail(context, KR_ERROR_ARGUMENT, "the option %s is for the command line alone", name);
  else if (kr_option_table[field].field.type == KR_FLAG_OPTION)
    set_flag(context, kr_option_table[field].name, text, target);
  else if (!text && kr_option_table[field].field.type != KR_TEXT_OPTION)
    kr_fail(context, KR_ERROR_ARGUMENT, "--%s needs a value", name);
  else if (kr_option_table[field].field.type == KR_TEXT_OPTION)
    *(const char **)target = text;
  else if (kr_option_table[field].field.type != KR_LIST_OPTION)
    set_number(context, field, text, target);
  else if (list->count < KR_MAX_NAMES)
    list->names[list->count++] = text;
  else
    kr_fail(context, KR_ERROR_ARGUMENT, "--%s may be given at most %d times", name, KR_MAX_NAMES);
  return context->status;
}

/* Only ASCII, so that any bytes make valid JSON. */
static json_t *text_to_json(const char *text) {
  char plain[256];
  size_t length = 0;
  for (; text[length] && length < sizeof plain; length++)
    plain[length] = (char)(text[length] & 0x7f);
  return json_stringn(plain, length);
}

static json_t *field_to_json(kr_option_type type, const void *field) {
  const kr_name_list *list = field;
  if (type == KR_PROGRAM_OPTION)
    return nullptr;
  if (type == KR_TEXT_OPTION)
    return *(const char *const *)field ? text_to_json(*(const char *const *)field) : nullptr;
  if (type == KR_FLAG_OPTION)
    return *(const bool *)field ? json_true() : nullptr;
  if (type != KR_LIST_OPTION) {
    double number = number_in(type, field);
    return number != 0 ? json_real(number) : nullptr;
  }
  json_t *names = list->count ? json_array() : nullptr;
  for (int i = 0; i < list->count; i++)
    json_array_append_new(names, text_to_json(list->names[i]));
  return names;
}

json_t *kr_options_to_json(const kr_options *options) {
  json_t *given = json_object();
  for (int i = 0; i < kr_option_count; i++)
    json_object_set_new(given, kr_option_table[i].name,
                        field_to_json(kr_option_table[i].field.type,
                                      (const char *)options + kr_option_table[i].field.offset));
  return given;
}
