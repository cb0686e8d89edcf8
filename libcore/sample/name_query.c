#include "libcore/sample/name_query.h"

#include <fcntl.h>

struct rt_name_query {
	struct rt_thread thread;
	struct rt_inventory inventory; /* belongs to the thread until the thread is done */
	struct rt_port_addr addr;
	uint64_t digest; /* of the inventory as it was given */
	int device;
	char *names; /* a copy of wishes.names, since the thread may outlive the sampler */
	struct rt_name_query *next;
};

static void run(struct rt_thread *thread)
{
	struct rt_name_query *query = rt_container_of(thread, struct rt_name_query, thread);

	rt_inventory_complete(&query->inventory, query->device);
}

static void free_query(struct rt_name_query *query)
{
	rt_inventory_free(&query->inventory);
	rt_close(&query->device);
	free(query->names);
	free(query);
}

static int start(struct rt_name_query **out, const struct rt_inventory *inventory, int device)
{
	struct rt_name_query *query = calloc(1, sizeof(*query));
	int err;

	if (!query)
		return -ENOMEM;
	query->addr = inventory->addr;
	query->digest = rt_inventory_digest(inventory);
	query->device = fcntl(device, F_DUPFD_CLOEXEC, 0);
	err = query->device < 0 ? rt_errno() : rt_inventory_copy(&query->inventory, inventory);
	if (!err && inventory->wishes.names && !(query->names = strdup(inventory->wishes.names)))
		err = -ENOMEM;
	query->inventory.wishes.names = query->names;
	if (!err)
		err = rt_thread_start(&query->thread, run);
	if (err)
		free_query(query);
	else
		*out = query;
	return err;
}

bool rt_name_query_pending(const struct rt_name_queries *queries, const struct rt_port_addr *addr)
{
	for (const struct rt_name_query *query = queries->first; query; query = query->next)
		if (!query->thread.done && (!addr || rt_same_addr(&query->addr, addr)))
			return true;
	return false;
}

/* Where the query about this inventory is in the list, or else the list's end. */
static struct rt_name_query **find(struct rt_name_queries *queries,
				   const struct rt_inventory *inventory)
{
	struct rt_name_query **link = &queries->first;
	uint64_t digest = rt_inventory_digest(inventory);

	while (*link &&
	       !(rt_same_addr(&(*link)->addr, &inventory->addr) && (*link)->digest == digest))
		link = &(*link)->next;
	return link;
}

void rt_name_query_start(struct rt_name_queries *queries, struct rt_inventory *inventory,
			 int device)
{
	struct rt_name_query **link = find(queries, inventory);

	if (!*link)
		rt_inventory_unlisted(inventory,
				      device < 0 ? device : start(link, inventory, device), NULL);
}

void rt_name_query_finish(struct rt_name_queries *queries, struct rt_inventory *inventory,
			  uint64_t deadline)
{
	struct rt_name_query **link = find(queries, inventory);
	struct rt_name_query *query = *link;
	struct rt_inventory asked = *inventory;

	if (!query || rt_thread_join(&query->thread, deadline)) {
		rt_inventory_unlisted(inventory, -ETIMEDOUT, NULL);
		return;
	}
	*link = query->next;
	*inventory = query->inventory;
	inventory->addr = asked.addr; /* the device may have been renamed since */
	inventory->wishes = asked.wishes;
	query->inventory = asked;
	free_query(query);
}

int rt_name_queries_close(struct rt_name_queries *queries, uint64_t deadline)
{
	while (queries->first) {
		struct rt_name_query *query = queries->first;

		if (rt_thread_join(&query->thread, deadline))
			return -EBUSY;
		queries->first = query->next;
		free_query(query);
	}
	return 0;
}
