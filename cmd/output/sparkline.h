/* Sparklines, in block characters where the locale has them. */
#pragma once

#include "libcore/util/base.h"

#define SPARK_BYTES 3 /* of one column, at most */

/* Whether the user's locale is UTF-8. It sets LC_CTYPE, and never the locale of numbers. */
bool spark_unicode(void);
/* One column, for a value from 0 to `top`. A negative value is unknown. Returns the end. */
char *spark_put(char *to, double value, double top);
