#include <stdio.h>

#include "libcore/counter/catalogue.h"

const char *rt_name_of_leg(const char *leg, const char *name, char *buffer, size_t size)
{
	if (!leg)
		return name;
	snprintf(buffer, size, "%s:%s", leg, name);
	return buffer;
}

int rt_port_find(const struct rt_port *port, const char *name)
{
	for (size_t id = 0; id < port->n_counters; id++)
		if (rt_same(port->counters[id].name, name))
			return (int)id;
	return RT_NO_COUNTER;
}

int rt_port_find_any_leg(const struct rt_port *port, const char *name)
{
	int found = rt_port_find(port, name);

	for (size_t id = 0; found < 0 && id < port->n_counters; id++)
		if (rt_same(rt_base_name(port->counters[id].name), name))
			found = (int)id;
	return found;
}

static bool has_counter(const void *port, const char *name)
{
	return rt_port_find(port, name) != RT_NO_COUNTER;
}

void rt_port_index(struct rt_port *port)
{
	for (int role = 0; role < RT_ROLES; role++)
		port->role[role] = (int16_t)rt_port_find(port, rt_role_name(role));
	for (size_t id = 0; id < port->n_counters; id++)
		port->counters[id].has_parts = false;
	for (size_t id = 0; id < port->n_counters; id++) {
		struct rt_counter *counter = &port->counters[id];
		char name[RT_NAME_MAX];
		int parent = rt_catalogue_parent(counter->name, has_counter, port, name) ?
				     rt_port_find(port, name) :
				     RT_NO_COUNTER;

		/* A stored file has the classes of the release that wrote it. */
		if (parent >= 0 && port->counters[parent].class != counter->class)
			parent = RT_NO_COUNTER;
		counter->parent = (int16_t)parent;
		if (parent >= 0)
			port->counters[parent].has_parts = true;
	}
}

int rt_port_compare(const struct rt_port *a, const struct rt_port *b)
{
	int order = strverscmp(a->host, b->host);

	if (!order)
		order = strverscmp(a->device, b->device);
	return order ? order : (a->number > b->number) - (a->number < b->number);
}

size_t rt_port_key(const struct rt_port *port, char *key)
{
	char *end = stpcpy(stpcpy(key, port->host) + 1, port->device) + 1;

	memcpy(end, &port->number, sizeof(port->number));
	return (size_t)(end - key) + sizeof(port->number);
}

void rt_port_free(struct rt_port *port)
{
	if (port)
		free(port->counters);
	free(port);
}
