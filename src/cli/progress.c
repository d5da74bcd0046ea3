/* Progress: a bar on a terminal, sparse lines in a log. Short phases show nothing. */
#include "command.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void print_time_left(double elapsed, double fraction) {
  double left = elapsed * (1 - fraction) / fraction;
  if (fraction > 0 && left < 120)
    fprintf(stderr, ", %.0f s left", left);
  else if (fraction > 0)
    fprintf(stderr, left < 7200 ? ", %.0f min left" : ", %.1f h left",
            left / (left < 7200 ? 60 : 3600));
}

void show_progress(void *user, const char *text, double fraction) {
  enum { BAR = 30 };
  static char phase[64];
  static double started, next_due;
  static bool bar_shown;
  if (fraction == KR_WARNING)
    json_array_append_new(((invocation *)user)->warnings, json_string_nocheck(text));
  bool terminal = isatty(STDERR_FILENO), going = fraction >= 0 && fraction < 1;
  if (going && strcmp(phase, text) != 0) {
    snprintf(phase, sizeof phase, "%s", text);
    started = now();
    next_due = terminal ? 0.5 : 3;
  }
  double elapsed = now() - started;
  if (going && elapsed < next_due)
    return;
  if (bar_shown)
    fputs("\r\033[K", stderr);
  bar_shown = going && terminal;
  if (fraction < 0)
    fprintf(stderr, "%s\n", text);
  else if (!going)
    phase[0] = '\0';
  if (!going)
    return;
  next_due = elapsed + (terminal ? 0.2 : fmin(fmax(10, elapsed / 2), 600));
  fprintf(stderr, "%s", text);
  if (terminal)
    fprintf(stderr, " [%-*.*s]", BAR, (int)(fraction * BAR), "##############################");
  fprintf(stderr, " %.0f%%", 100 * fraction);
  print_time_left(elapsed, fraction);
  fputs(terminal ? "" : "\n", stderr);
}
