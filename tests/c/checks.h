/* cmocka, after the headers that it needs. */
#ifndef KR_TESTS_CHECKS_H
#define KR_TESTS_CHECKS_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static inline void assert_near(double actual, double expected, double tolerance) {
  if (!(fabs(actual - expected) <= tolerance))
    fail_msg("%.17g is not within %g of %.17g", actual, tolerance, expected);
}

#endif
