#include "libcore/device/scan.h"

#include <fnmatch.h>
#include <stdio.h>

#include "libcore/util/name_list.h"

#define PATTERN_MAX 256

static bool glob(const char *pattern, const char *text)
{
	return strcmp(pattern, text) == 0 || fnmatch(pattern, text, FNM_PATHNAME) == 0;
}

static bool matches(const char *pattern, const struct rt_port_addr *addr)
{
	char port[RT_NAME_MAX + 16];

	if (glob(pattern, addr->device.name) || (addr->netdev[0] && glob(pattern, addr->netdev)))
		return true;
	if (!strpbrk(pattern, "/:"))
		return false;
	snprintf(port, sizeof(port), "%s%c%u", addr->device.name, strchr(pattern, '/') ? '/' : ':',
		 addr->number);
	return glob(pattern, port);
}

static bool any_matches(const char *list, const struct rt_port_addr *addr)
{
	char pattern[PATTERN_MAX];

	while (rt_list_next(&list, pattern, sizeof(pattern)))
		if (matches(pattern, addr))
			return true;
	return false;
}

struct rt_port_addr rt_port_addr_of(const struct rt_port *port)
{
	struct rt_port_addr addr = { .number = port->number };

	RT_COPY(addr.device.name, port->device);
	RT_COPY(addr.netdev, port->netdev);
	return addr;
}

bool rt_excludes(const struct rt_selection *selection, const struct rt_port_addr *addr)
{
	return any_matches(selection->exclude, addr);
}

bool rt_selects(const struct rt_selection *selection, const struct rt_port_addr *addr)
{
	const char *list = selection->ports;
	bool all = !list || !list[strspn(list, ", \t\r\n")];

	return (all || (selection->exact ? rt_list_has(list, addr->device.name) :
					   any_matches(list, addr))) &&
	       !rt_excludes(selection, addr);
}

bool rt_selection_names(const struct rt_selection *selection, const struct rt_port_addr *addr)
{
	const char *list = selection->ports;
	char pattern[PATTERN_MAX];

	while (rt_list_next(&list, pattern, sizeof(pattern)))
		if (!strpbrk(pattern, "*?[") && matches(pattern, addr))
			return true;
	return false;
}

bool rt_selection_stray(const struct rt_selection *selection, const struct rt_port_addrs *all,
			char *name, size_t size)
{
	const char *list = selection->ports;
	char pattern[PATTERN_MAX];

	while (rt_list_next(&list, pattern, sizeof(pattern))) {
		size_t i = 0;

		while (i < all->count && !matches(pattern, &all->addrs[i]))
			i++;
		if (i == all->count) {
			rt_copy(name, size, pattern);
			return true;
		}
	}
	return false;
}
