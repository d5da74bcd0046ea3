#include "data/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

json_t *kr_json_text(const char *text, size_t length) {
  json_t *string = json_stringn(text, length);
  char *ascii = string ? nullptr : strndup(text, length);
  if (ascii) {
    for (char *c = ascii; *c; c++)
      if (*c & 0x80)
        *c = '?';
    string = json_string(ascii);
    free(ascii);
  }
  return string;
}

int64_t kr_intern(kr_context *context, json_t *names, json_t *lookup, const char *text,
                  size_t length) {
  char key[128];
  if (length < sizeof key) { /* the usual case, without allocation */
    memcpy(key, text, length);
    key[length] = '\0';
    json_t *known = json_object_get(lookup, key);
    if (known)
      return json_integer_value(known);
  }
  json_t *name = kr_json_text(text, length);
  json_t *known = json_object_get(lookup, json_string_value(name));
  int64_t index = known ? json_integer_value(known) : kr_name_count(names);
  if (!known && (json_array_append(names, name) ||
                 json_object_set_new(lookup, json_string_value(name), json_integer(index)))) {
    kr_fail(context, KR_ERROR_MEMORY, "out of memory for the text in the data");
    index = -1;
  }
  json_decref(name);
  return index;
}

bool kr_is_one_of(const char *name, const char *const *choices) {
  while (*choices && strcasecmp(name, *choices) != 0)
    choices++;
  return *choices != nullptr;
}

kr_names_text kr_format_names(const json_t *names) {
  enum { ROOM_FOR_ONE_MORE = 100 };
  kr_names_text list = {"none"};
  size_t used = 0;
  int64_t i = 0;
  for (; i < kr_name_count(names) && used + ROOM_FOR_ONE_MORE < sizeof list.text; i++)
    used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%.60s", i ? ", " : "",
                             kr_name_at(names, i));
  if (i < kr_name_count(names))
    snprintf(list.text + used, sizeof list.text - used, " and %lld more",
             (long long)(kr_name_count(names) - i));
  return list;
}
