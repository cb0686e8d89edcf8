/* A plain sysfs tree in the test's folder. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/check.h"

static inline void tree_put(const char *device, const char *file, const char *text)
{
	char path[256], scratch[256];
	FILE *out;

	snprintf(path, sizeof(path), "%s/class/infiniband/%s/ports/1/%s", check_folder(), device,
		 file);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0777);
	}
	snprintf(scratch, sizeof(scratch), "%s/new", check_folder());
	out = fopen(scratch, "w");
	CHECK(out && fputs(text, out) >= 0 && !fclose(out) && !rename(scratch, path));
}

static inline void tree_add(const char *device)
{
	static const char *const files[] = { "hw_counters/tx_bytes", "hw_counters/rx_bytes",
					     "hw_counters/tx_pkts", "hw_counters/rx_pkts" };

	tree_put(device, "state", "4: ACTIVE\n");
	for (size_t i = 0; i < RT_COUNT(files); i++)
		tree_put(device, files[i], "7\n");
}
