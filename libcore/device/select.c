#include "libcore/device/scan.h"

#include <fnmatch.h>
#include <stdio.h>

#include "libcore/util/name_list.h"

#define PATTERN_MAX 256

static bool glob(const char *pattern, const char *text)
{
	return strcmp(pattern, text) == 0 || fnmatch(pattern, text, FNM_PATHNAME) == 0;
}

static bool matches(const char *pattern, const struct rt_site *site)
{
	char port[RT_NAME_MAX + 16];

	if (glob(pattern, site->device.name) || (site->netdev[0] && glob(pattern, site->netdev)))
		return true;
	if (!strpbrk(pattern, "/:"))
		return false;
	snprintf(port, sizeof(port), "%s%c%u", site->device.name, strchr(pattern, '/') ? '/' : ':',
		 site->number);
	return glob(pattern, port);
}

static bool any_matches(const char *list, const struct rt_site *site, bool if_empty)
{
	char pattern[PATTERN_MAX];

	while (rt_list_next(&list, pattern, sizeof(pattern))) {
		if (matches(pattern, site))
			return true;
		if_empty = false;
	}
	return if_empty;
}

struct rt_site rt_site_of(const struct rt_port *port)
{
	struct rt_site site = { .number = port->number };

	RT_COPY(site.device.name, port->device);
	RT_COPY(site.netdev, port->netdev);
	return site;
}

bool rt_excludes(const struct rt_selection *selection, const struct rt_site *site)
{
	return any_matches(selection->exclude, site, false);
}

bool rt_selects(const struct rt_selection *selection, const struct rt_site *site)
{
	const char *list = selection->ports;

	if (selection->exact && list[strspn(list, ", \t")] && !rt_list_has(list, site->device.name))
		return false;
	return (selection->exact || any_matches(list, site, true)) && !rt_excludes(selection, site);
}

bool rt_selection_stray(const struct rt_selection *selection, const struct rt_sites *all,
			char *name, size_t size)
{
	const char *list = selection->ports;
	char pattern[PATTERN_MAX];

	while (rt_list_next(&list, pattern, sizeof(pattern))) {
		size_t i = 0;

		while (i < all->count && !matches(pattern, &all->sites[i]))
			i++;
		if (i == all->count) {
			rt_copy(name, size, pattern);
			return true;
		}
	}
	return false;
}
