/* Prints the counters' names that each driver's table has: the driver, "ethtool" or "rdma", the
 * name. */
#include <stdio.h>

#include "libcore/driver/driver.h"

#define NAME(driver) #driver,

int main(void)
{
	static const char *const drivers[] = { RT_DRIVERS(NAME) };
	const struct rt_class_entry *entry;

	rt_drivers_for_each(entry, classes)
		for (const char *name = entry->names, *end; name && *name;
		     name = end + (*end != '\0')) {
			end = strchrnul(name, '|');
			printf("%s %s %.*s\n", drivers[driver_],
			       entry->ethtool ? "ethtool" : "rdma", (int)(end - name), name);
		}
	return 0;
}
