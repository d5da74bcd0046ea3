#include "base/context.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

kr_context kr_context_alone(const kr_context *context) {
  return (kr_context){.ranks = 1,
                      .nodes = 1,
                      .ranks_per_node = 1,
                      .threads = context->threads,
                      .poll = context->poll};
}

bool kr_fail(kr_context *context, kr_status status, const char *format, ...) {
  if (context->status == KR_OK) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context->message, sizeof context->message, format, arguments);
    va_end(arguments);
    context->status = status;
  }
  return false;
}

bool kr_fail_as(kr_context *context, const kr_context *other) {
  return kr_fail(context, other->status, "%s", other->message);
}

bool kr_pass_on_trouble(kr_context *context, const kr_context *trial) {
  return trial->status <= KR_ERROR_INPUT || trial->status == KR_ERROR_NUMERIC ||
         kr_fail_as(context, trial);
}

void kr_context_interrupt(kr_context *context) {
  context->interrupted = true;
}

bool kr_is_interrupted(const kr_context *context, bool looks_for_file) {
  return context->interrupted ||
         (looks_for_file && context->stop_file && access(context->stop_file, F_OK) == 0);
}

void kr_recover(kr_context *context) {
  context->status = KR_OK;
  context->message[0] = '\0';
}

const char *kr_context_message(const kr_context *context) {
  return context->message;
}

void kr_report(kr_context *context, const char *key, json_t *value) {
  json_object_set_new(context->report, key, value);
}

void kr_report_all(kr_context *context, json_t *object) {
  json_object_update_new(context->report, object);
}

const char *kr_context_report(kr_context *context) {
  free(context->report_text);
  context->report_text = json_dumps(context->report, 0);
  return context->report_text ? context->report_text : "{}";
}

double kr_context_number(const kr_context *context, const char *path) {
  const json_t *value = context->report;
  for (const char *key = path; value; key += strcspn(key, ".") + 1) {
    size_t length = strcspn(key, ".");
    char *end;
    size_t index = strtoul(key, &end, 10);
    value = json_is_array(value) && length && end == key + length
                ? json_array_get(value, index)
                : json_object_getn(value, key, length);
    if (!key[length])
      break;
  }
  return json_is_number(value)    ? json_number_value(value)
         : json_is_boolean(value) ? (double)json_is_true(value)
                                  : NAN;
}

void kr_context_listen(kr_context *context, kr_listener listener, void *user) {
  context->listener = listener;
  context->listener_data = user;
}

void kr_progress(const kr_context *context, const char *phase, double fraction) {
  if (context->listener && !context->quiet && context->rank == 0)
    context->listener(context->listener_data, phase, fraction);
}

static void tell(const kr_context *context, double level, const char *format, va_list arguments) {
  char text[KR_MESSAGE_SIZE];
  vsnprintf(text, sizeof text, format, arguments);
  kr_progress(context, text, level);
}

void kr_note(const kr_context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  tell(context, KR_NOTE, format, arguments);
  va_end(arguments);
}

void kr_warn(const kr_context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  tell(context, KR_WARNING, format, arguments);
  va_end(arguments);
}

double kr_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
