#include "libcore/owner/resource_query.h"

#include <stdio.h>

#define ANY_PORT (-2) /* -1 is a port that is unknown */

static void read_device(struct rt_thread *thread)
{
	struct rt_device_query *device = rt_container_of(thread, struct rt_device_query, thread);

	device->thread_result =
		rt_resources_read(&device->resources, device->dev_index, device->pid);
}

static int add_device(struct rt_resource_query *query, struct rt_host *host,
		      const struct rt_port_addr *addrs, size_t count, int64_t pid)
{
	struct rt_device_query *device = &query->devices[query->n_devices];
	int64_t index = rt_host_index(host, addrs->device.name, NULL);
	bool chosen = false;
	int err;

	for (size_t i = 0; i < count; i++)
		chosen |= rt_selects(&query->selection, &addrs[i]);
	if (!chosen)
		return 0;
	query->n_devices++;
	*device = (struct rt_device_query){ .dev_index = (uint32_t)index,
					    .pid = pid,
					    .addrs = addrs,
					    .n_addrs = count,
					    .error = index < 0 ? -ENODEV : -ETIMEDOUT };
	err = index < 0 ? 0 : rt_thread_start(&device->thread, read_device);
	device->started = index >= 0 && !err;
	return err;
}

int rt_resource_query_begin(struct rt_resource_query *query, struct rt_host *host,
			    const struct rt_selection *selection)
{
	return rt_resource_query_begin_for(query, host, selection, 0);
}

int rt_resource_query_begin_for(struct rt_resource_query *query, struct rt_host *host,
				const struct rt_selection *selection, int64_t pid)
{
	const struct rt_port_addrs *all = &query->addrs;
	int err;

	*query = (struct rt_resource_query){ .selection = *selection };
	err = rt_scan(&host->root, &query->addrs);
	if (err || !all->count)
		return err;
	rt_host_refresh(host);
	query->devices = calloc(all->count, sizeof(*query->devices));
	err = query->devices ? 0 : -ENOMEM;
	for (size_t start = 0, end = 1; !err && start < all->count; start = end++) {
		while (end < all->count && !all->addrs[end].first)
			end++;
		err = add_device(query, host, &all->addrs[start], end - start, pid);
	}
	return err;
}

bool rt_resource_query_ready(const struct rt_resource_query *query)
{
	for (size_t i = 0; i < query->n_devices; i++)
		if (query->devices[i].started && !query->devices[i].thread.done)
			return false;
	return true;
}

static ssize_t keep_owner(struct rt_resource_query *query, const struct rt_owner *owner,
			  const char *key)
{
	ssize_t at = rt_map_get(&query->owner_index, key, strlen(key));
	struct rt_owner *copy;

	if (at >= 0)
		return at;
	copy = malloc(sizeof(*copy));
	if (!copy || RT_GROW(query->owners, query->n_owners) ||
	    rt_map_put(&query->owner_index, key, strlen(key), query->n_owners)) {
		free(copy);
		return -ENOMEM;
	}
	*copy = *owner;
	query->owners[query->n_owners] = copy;
	return (ssize_t)query->n_owners++;
}

/* Hidden processes are told apart by their contexts. Returns NULL if memory runs out. */
static const struct rt_owner *owner_of(struct rt_resource_query *query,
				       const struct rt_device_query *device,
				       const struct rt_resource *resource)
{
	const int64_t thread_key[] = { 0, resource->tid };
	ssize_t at = resource->tid < 0 ?
			     -1 :
			     rt_map_get(&query->owner_index, thread_key, sizeof(thread_key));
	struct rt_owner owner = { .pid = -1, .kernel = resource->kernel[0] };
	char key[64];

	if (at >= 0)
		return query->owners[at];
	if (owner.kernel) {
		snprintf(owner.comm, sizeof(owner.comm), "[%s]", resource->kernel);
		RT_COPY(key, owner.comm);
	} else if (resource->tid >= 0 && rt_owner_of_thread(&owner, resource->tid)) {
		snprintf(key, sizeof(key), "%lld", (long long)owner.pid);
	} else {
		snprintf(key, sizeof(key), "%u/%lld", device->dev_index,
			 (long long)resource->context);
	}
	at = keep_owner(query, &owner, key);
	if (at < 0 || (owner.pid >= 0 &&
		       rt_map_put(&query->owner_index, thread_key, sizeof(thread_key), (size_t)at)))
		return NULL;
	return query->owners[at];
}

/* Fills in `key`, and looks it up. ANY_PORT finds the owner's first usage of the device. */
static ssize_t find_usage(const struct rt_resource_query *query,
			  const struct rt_process_usage *usage, int64_t port, int64_t *key)
{
	key[0] = (int64_t)(intptr_t)usage->owner;
	key[1] = (int64_t)(intptr_t)usage->device;
	key[2] = port;
	return rt_map_get(&query->usage_index, key, 3 * sizeof(*key));
}

static struct rt_process_usage *sum_for(struct rt_resource_query *query,
					const struct rt_process_usage *usage)
{
	int64_t key[3], any_key[3];
	ssize_t any = find_usage(query, usage, ANY_PORT, any_key),
		at = find_usage(query, usage, usage->port, key);

	if (at >= 0 || (any >= 0 && !usage->qp))
		return &query->usages[at >= 0 ? at : any];
	if (RT_GROW(query->usages, query->n_usages) ||
	    rt_map_put(&query->usage_index, key, sizeof(key), query->n_usages) ||
	    (any < 0 && rt_map_put(&query->usage_index, any_key, sizeof(any_key), query->n_usages)))
		return NULL;
	query->usages[query->n_usages] =
		(struct rt_process_usage){ usage->owner, usage->device, usage->port };
	return &query->usages[query->n_usages++];
}

/* Adds to the usage that has the owner's MRs. A PD alone makes no usage. */
static void count_pd(struct rt_resource_query *query, const struct rt_process_usage *usage,
		     const struct rt_resource *pd)
{
	int64_t key[3];
	ssize_t at = find_usage(query, usage, ANY_PORT, key);

	if (at >= 0 && !pd->kernel[0])
		query->usages[at].pd_users += (uint64_t)MAX(pd->users, 0);
}

static int count_resource(struct rt_resource_query *query, const struct rt_device_query *device,
			  const struct rt_resource *resource)
{
	struct rt_process_usage *sum, usage = {
		.device = device->addrs->device.name,
		.port = device->n_addrs == 1 ? device->addrs->number : resource->port,
		.qp = resource->kind == RT_QP ? resource : NULL,
	};

	if (resource->kind == RT_CM_ID)
		return 0;
	usage.owner = owner_of(query, device, resource);
	if (resource->kind == RT_PD) {
		count_pd(query, &usage, resource);
		return 0;
	}
	for (size_t i = 0; i < device->n_addrs; i++)
		if (device->addrs[i].number == usage.port &&
		    !rt_selects(&query->selection, &device->addrs[i]))
			return 0;
	sum = usage.owner ? sum_for(query, &usage) : NULL;
	if (!sum || (usage.qp && RT_GROW(query->qps, query->n_qps)))
		return -ENOMEM;
	if (usage.qp)
		query->qps[query->n_qps++] = usage;
	sum->more_qps = device->resources.qp_error;
	sum->qps += resource->kind == RT_QP;
	sum->cqs += resource->kind == RT_CQ;
	sum->mrs += resource->kind == RT_MR;
	sum->mr_bytes += (uint64_t)MAX(resource->bytes, 0);
	return 0;
}

static int compare_usages(const void *a, const void *b)
{
	const struct rt_process_usage *x = a, *y = b;
	const int64_t keys[][2] = { { x->port, y->port },
				    { x->owner->pid, y->owner->pid },
				    { x->qp ? x->qp->id : 0, y->qp ? y->qp->id : 0 } };
	int order = x->device == y->device ? 0 : strverscmp(x->device, y->device);

	for (size_t i = 0; !order && i < RT_COUNT(keys); i++)
		order = (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
	return order ? order : strcmp(x->owner->comm, y->owner->comm);
}

int rt_resource_query_end(struct rt_resource_query *query, uint64_t deadline)
{
	int err = 0;

	for (size_t i = 0; !err && i < query->n_devices; i++) {
		struct rt_device_query *device = &query->devices[i];

		if (!device->started || rt_thread_join(&device->thread, deadline))
			continue;
		device->started = false;
		device->error = device->thread_result;
		/* Go backwards, to begin with the queue pairs: only they name a port. */
		for (size_t at = device->resources.count; !err && !device->error && at--;)
			err = count_resource(query, device, &device->resources.all[at]);
	}
	for (size_t i = 0; i < query->n_usages; i++)
		query->usages[i].more_qps |= rt_usage_hides_qps(&query->usages[i]);
	if (query->n_usages)
		qsort(query->usages, query->n_usages, sizeof(*query->usages), compare_usages);
	if (query->n_qps)
		qsort(query->qps, query->n_qps, sizeof(*query->qps), compare_usages);
	return err;
}

int rt_resource_query_free(struct rt_resource_query *query)
{
	for (size_t i = 0; i < query->n_devices; i++) {
		struct rt_device_query *device = &query->devices[i];

		if (device->started && rt_thread_join(&device->thread, 0))
			return -EBUSY;
		device->started = false;
		rt_resources_free(&device->resources);
	}
	for (size_t i = 0; i < query->n_owners; i++)
		free(query->owners[i]);
	free(query->owners);
	free(query->devices);
	free(query->usages);
	free(query->qps);
	free(query->addrs.addrs);
	rt_map_free(&query->owner_index);
	rt_map_free(&query->usage_index);
	*query = (struct rt_resource_query){ 0 };
	return 0;
}
