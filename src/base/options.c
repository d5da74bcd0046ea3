
#include "base/options.h"

#include "base/choice.h"
#include "base/lists.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum { TEXT, LIST, FLAG, POSITIVE, SIGNED, COUNT, INDEX, BYTES, DURATION } option_kind;

#define FIELD(name) offsetof(kr_options, name)
static const struct {
  const char *name;
  option_kind kind;
  size_t offset;
  double most;
} fields[] = {
    {"limit", COUNT, FIELD(limit), 1e15},
    {"label", LIST, FIELD(labels), 0},
    {"baseline", LIST, FIELD(baselines), 0},
    {"ignore", LIST, FIELD(ignored), 0},
    {"weight", TEXT, FIELD(weight), 0},
    {"energy-unit", TEXT, FIELD(energy_unit), 0},
    {"length-unit", TEXT, FIELD(length_unit), 0},
    {"label-file", TEXT, FIELD(label_file), 0},
    {"forces", TEXT, FIELD(forces), 0},
    {"gradients", TEXT, FIELD(gradients), 0},
    {"force-unit", TEXT, FIELD(force_unit), 0},
    {"skip-missing", FLAG, FIELD(skip_missing), 0},
    {"as-given", FLAG, FIELD(as_given), 0},
    {"only", TEXT, FIELD(only), 0},
    {"stress-order", TEXT, FIELD(stress_order), 0},
    {"representation", TEXT, FIELD(representation), 0},
    {"kernel", TEXT, FIELD(kernel), 0},
    {"sigma", POSITIVE, FIELD(sigma), 1e150},
    {"gamma", POSITIVE, FIELD(gamma), 1e150},
    {"lambda", POSITIVE, FIELD(lambda), 1e30},
    {"standardize", FLAG, FIELD(standardize), 0},
    {"no-standardize", FLAG, FIELD(no_standardize), 0},
    {"fit", TEXT, FIELD(fit), 0},
    {"symmetry", TEXT, FIELD(symmetry), 0},
    {"force-lambda", POSITIVE, FIELD(force_lambda), 1e30},
    {"virial-lambda", POSITIVE, FIELD(virial_lambda), 1e30},
    {"cutoff", POSITIVE, FIELD(cutoff), 20},
    {"centers", COUNT, FIELD(centers), 40000},
    {"neighbors", COUNT, FIELD(neighbors), 4096},
    {"recall", POSITIVE, FIELD(recall), 1},
    {"metric", TEXT, FIELD(metric), 0},
    {"force-scale", SIGNED, FIELD(force_scale), 1e30},
    {"energy-weight", POSITIVE, FIELD(energy_weight), 1e30},
    {"group-weight", LIST, FIELD(group_weights), 0},
    {"hessian", FLAG, FIELD(hessian), 0},
    {"skip-forces", FLAG, FIELD(skip_forces), 0},
    {"by", TEXT, FIELD(by), 0},
    {"solver", TEXT, FIELD(solver), 0},
    {"storage", TEXT, FIELD(storage), 0},
    {"pivots", TEXT, FIELD(pivots), 0},
    {"memory", BYTES, FIELD(memory), 1e18},
    {"block-size", COUNT, FIELD(block_size), 4096},
    {"grid-rows", COUNT, FIELD(grid_rows), 1e6},
    {"seed", INDEX, FIELD(seed), 1e15},
    {"nodes", COUNT, FIELD(nodes), 1e6},
    {"ranks-per-node", COUNT, FIELD(ranks_per_node), 1e4},
    {"samples", COUNT, FIELD(samples), 2e9},
    {"features", COUNT, FIELD(features), 1e9},
    {"distances", FLAG, FIELD(distances), 0},
    {"variance", FLAG, FIELD(variance), 0},
    {"folds", TEXT, FIELD(folds), 0},
    {"group", TEXT, FIELD(group), 0},
    {"criterion", TEXT, FIELD(criterion), 0},
    {"sigmas", TEXT, FIELD(sigmas), 0},
    {"lambdas", TEXT, FIELD(lambdas), 0},
    {"sizes", TEXT, FIELD(sizes), 0},
    {"method", TEXT, FIELD(method), 0},
    {"optimize", FLAG, FIELD(optimize), 0},
    {"fixed-range", FLAG, FIELD(fixed_range), 0},
    {"drop-samples", LIST, FIELD(drop_samples), 0},
    {"drop-group", LIST, FIELD(drop_groups), 0},
    {"drop-features", LIST, FIELD(drop_features), 0},
    {"target-error", POSITIVE, FIELD(target_error), 1e150},
    {"count", COUNT, FIELD(count), 1e9},
    {"index", INDEX, FIELD(index), 1e15},
    {"top", COUNT, FIELD(top), 1e15},
    {"checkpoint", TEXT, FIELD(checkpoint), 0},
    {"checkpoint-interval", DURATION, FIELD(checkpoint_interval), 1e9},
    {"time-limit", DURATION, FIELD(time_limit), 1e9},
    {"threads", COUNT, FIELD(threads), 1e4},
    {"network", BYTES, FIELD(network), 1e15},
};

static bool is_real(option_kind kind) {
  return kind == POSITIVE || kind == SIGNED || kind == DURATION;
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
  static const char *const expected[] = {[POSITIVE] = "a number above zero",
                                         [SIGNED] = "a number other than zero",
                                         [COUNT] = "a whole number from 1",
                                         [INDEX] = "a whole number from 0",
                                         [BYTES] = "a size such as 500M or 12G",
                                         [DURATION] =
                                             "a time such as 90 (seconds), 30m, 12h or 1-12:00:00"};
  option_kind kind = fields[field].kind;
  double size = kind == SIGNED ? fabs(value) : value;
  if (!(kind == INDEX ? size >= 0 : size > 0) || (!is_real(kind) && value != floor(value)))
    return kr_fail(context, KR_ERROR_ARGUMENT, "--%s takes %s, not '%s'", fields[field].name,
                   expected[kind], text);
  return size <= fields[field].most ||
         kr_fail(context, KR_ERROR_ARGUMENT, "--%s may be at most %g, not '%s'", fields[field].name,
                 fields[field].most, text);
}

static void set_number(kr_context *context, int field, const char *text, void *target) {
  option_kind kind = fields[field].kind;
  char *end;
  double value = kr_strtod(text, &end);
  if (kind == BYTES)
    value = floor(value * size_unit(end));
  if (kind == DURATION)
    value = duration(value, end);
  if (end == text || (*end && kind != BYTES && kind != DURATION))
    value = NAN;
  if (!check_number(context, field, value, text))
    return;
  if (is_real(kind))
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

static double number_in(option_kind kind, const void *field) {
  return is_real(kind) ? *(const double *)field : (double)*(const int64_t *)field;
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
  for (int i = 0; i < KR_COUNT(fields); i++) {
    const void *field = (const char *)options + fields[i].offset;
    option_kind kind = fields[i].kind;
    if (kind == LIST) {
      check_list(context, fields[i].name, field);
    } else if (kind != TEXT && kind != FLAG && number_in(kind, field) != 0) {
      kr_word text;
      snprintf(text.text, sizeof text.text, "%g", number_in(kind, field));
      check_number(context, i, number_in(kind, field), text.text);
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

size_t kr_options_size(void) {
  return sizeof(kr_options);
}

kr_status kr_options_set(kr_context *context, kr_options *options, const char *name,
                         const char *text) {
  kr_recover(context);
  int field = KR_CHOOSE(context, "option", name, fields);
  if (field < 0)
    return context->status;
  void *target = (char *)options + fields[field].offset;
  kr_name_list *list = target;
  if (fields[field].kind == FLAG)
    set_flag(context, fields[field].name, text, target);
  else if (!text && fields[field].kind != TEXT)
    kr_fail(context, KR_ERROR_ARGUMENT, "--%s needs a value", name);
  else if (fields[field].kind == TEXT)
    *(const char **)target = text;
  else if (fields[field].kind != LIST)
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

static json_t *field_to_json(option_kind kind, const void *field) {
  const kr_name_list *list = field;
  if (kind == TEXT)
    return *(const char *const *)field ? text_to_json(*(const char *const *)field) : nullptr;
  if (kind == FLAG)
    return *(const bool *)field ? json_true() : nullptr;
  if (kind != LIST) {
    double number = number_in(kind, field);
    return number != 0 ? json_real(number) : nullptr;
  }
  json_t *names = list->count ? json_array() : nullptr;
  for (int i = 0; i < list->count; i++)
    json_array_append_new(names, text_to_json(list->names[i]));
  return names;
}

json_t *kr_options_to_json(const kr_options *options) {
  json_t *given = json_object();
  for (int i = 0; i < KR_COUNT(fields); i++)
    json_object_set_new(given, fields[i].name,
                        field_to_json(fields[i].kind, (const char *)options + fields[i].offset));
  return given;
}
