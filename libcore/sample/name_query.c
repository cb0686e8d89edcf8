#include "libcore/sample/name_query.h"

/* Other devices may wait for a stuck device's locks, and our waits for them must not add up. */
#define SHORT_WAIT_NS (50 * RT_MS)

struct rt_name_query {
	struct rt_thread thread;
	struct rt_inventory inventory; /* belongs to the thread until the thread is done */
	struct rt_port_addr addr;
	uint64_t digest; /* of the inventory as it was given */
	struct rt_name_query *next;
};

static void run(struct rt_thread *thread)
{
	rt_inventory_complete(&rt_container_of(thread, struct rt_name_query, thread)->inventory);
}

static void free_query(struct rt_name_query *query)
{
	rt_inventory_free(&query->inventory);
	free(query);
}

static int start(struct rt_name_query **out, const struct rt_inventory *inventory)
{
	struct rt_name_query *query = calloc(1, sizeof(*query));
	int err;

	if (!query)
		return -ENOMEM;
	query->addr = inventory->addr;
	query->digest = rt_inventory_digest(inventory);
	err = rt_inventory_copy(&query->inventory, inventory);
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

void rt_name_query(struct rt_name_queries *queries, struct rt_inventory *inventory,
		   uint64_t timeout_ns)
{
	uint64_t deadline =
		rt_now() + (rt_name_query_pending(queries, NULL) ? SHORT_WAIT_NS : timeout_ns);
	uint64_t digest = rt_inventory_digest(inventory);
	struct rt_name_query **link = &queries->first, *query;
	struct rt_inventory asked = *inventory;
	int err = 0;

	while (*link &&
	       !(rt_same_addr(&(*link)->addr, &inventory->addr) && (*link)->digest == digest))
		link = &(*link)->next;
	if (!*link)
		err = start(link, inventory);
	query = *link;
	if (!err)
		err = rt_thread_join(&query->thread, deadline);
	if (err) {
		inventory->error = inventory->error ? inventory->error : err;
		return;
	}
	*link = query->next;
	*inventory = query->inventory;
	inventory->addr = asked.addr; /* the device may have been renamed since */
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
