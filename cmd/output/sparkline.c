#include "cmd/output/sparkline.h"

#include <langinfo.h>
#include <locale.h>

bool spark_unicode(void)
{
	static int unicode = -1;

	if (unicode < 0)
		unicode = setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	return unicode;
}

char *spark_put(char *to, double value, double top)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const letters[] = { "_", ".", ",", "-", "=", "+", "*", "#" };
	int level = top > 0 ? (int)(MIN(value / top, 1) * 7 + 0.5) : 0;

	return stpcpy(to, value < 0 ? " " : (spark_unicode() ? blocks : letters)[level]);
}
