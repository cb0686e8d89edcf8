#include "libcore/owner/resource_query.h"

#include <stdio.h>

static void ask(struct rt_thread *thread)
{
	struct rt_device_survey *device = rt_container_of(thread, struct rt_device_survey, thread);

	device->answer = rt_resources_read(&device->resources, device->dev_index);
}

static int add_device(struct rt_survey *survey, struct rt_host *host, const struct rt_site *sites,
		      size_t count)
{
	struct rt_device_survey *device = &survey->devices[survey->n_devices];
	int64_t index = rt_host_index(host, sites->device.name, NULL);
	bool chosen = false;
	int err;

	for (size_t i = 0; i < count; i++)
		chosen |= rt_selects(&survey->selection, &sites[i]);
	if (!chosen)
		return 0;
	survey->n_devices++;
	*device = (struct rt_device_survey){ .dev_index = (uint32_t)index,
					     .sites = sites,
					     .n_sites = count,
					     .error = index < 0 ? -ENODEV : -ETIMEDOUT };
	err = index < 0 ? 0 : rt_thread_start(survey->nursery, &device->thread, ask);
	device->started = index >= 0 && !err;
	return err;
}

int rt_survey_begin(struct rt_survey *survey, struct rt_host *host,
		    const struct rt_selection *selection)
{
	const struct rt_sites *all = &survey->sites;
	int err;

	*survey = (struct rt_survey){ .selection = *selection };
	err = rt_scan(&host->root, &survey->sites);
	if (err || !all->count)
		return err;
	rt_host_refresh(host);
	survey->devices = calloc(all->count, sizeof(*survey->devices));
	err = survey->devices ? rt_nursery_open(&survey->nursery, true) : -ENOMEM;
	for (size_t start = 0, end = 1; !err && start < all->count; start = end++) {
		while (end < all->count && !all->sites[end].first)
			end++;
		err = add_device(survey, host, &all->sites[start], end - start);
	}
	return err;
}

bool rt_survey_ready(const struct rt_survey *survey)
{
	for (size_t i = 0; i < survey->n_devices; i++)
		if (survey->devices[i].started && !survey->devices[i].thread.done)
			return false;
	return true;
}

static ssize_t keep_owner(struct rt_survey *survey, const struct rt_owner *owner, const char *key)
{
	ssize_t at = rt_map_get(&survey->owner_index, key, strlen(key));
	struct rt_owner *copy;

	if (at >= 0)
		return at;
	copy = malloc(sizeof(*copy));
	if (!copy || RT_GROW(survey->owners, survey->n_owners) ||
	    rt_map_put(&survey->owner_index, key, strlen(key), survey->n_owners)) {
		free(copy);
		return -ENOMEM;
	}
	*copy = *owner;
	survey->owners[survey->n_owners] = copy;
	return (ssize_t)survey->n_owners++;
}

/* Owners that cannot be seen are told apart by their contexts. NULL if memory runs out. */
static const struct rt_owner *owner_of(struct rt_survey *survey,
				       const struct rt_device_survey *device,
				       const struct rt_resource *resource)
{
	const int64_t thread_key[] = { 0, resource->tid };
	ssize_t at = resource->tid < 0 ?
			     -1 :
			     rt_map_get(&survey->owner_index, thread_key, sizeof(thread_key));
	struct rt_owner owner = { .pid = -1, .kernel = resource->kernel[0] };
	char key[64];

	if (at >= 0)
		return survey->owners[at];
	if (owner.kernel) {
		snprintf(owner.comm, sizeof(owner.comm), "[%s]", resource->kernel);
		RT_COPY(key, owner.comm);
	} else if (resource->tid >= 0 && rt_owner_of_thread(&owner, resource->tid)) {
		snprintf(key, sizeof(key), "%lld", (long long)owner.pid);
	} else {
		snprintf(key, sizeof(key), "%u/%lld", device->dev_index,
			 (long long)resource->context);
	}
	at = keep_owner(survey, &owner, key);
	if (at < 0 || (owner.pid >= 0 && rt_map_put(&survey->owner_index, thread_key,
						    sizeof(thread_key), (size_t)at)))
		return NULL;
	return survey->owners[at];
}

/* Port -2 finds the owner's first use of the device, whatever its port. */
static ssize_t find_use(const struct rt_survey *survey, const struct rt_use *use, int64_t port,
			int64_t *key)
{
	key[0] = (int64_t)(intptr_t)use->owner;
	key[1] = (int64_t)(intptr_t)use->device;
	key[2] = port;
	return rt_map_get(&survey->use_index, key, 3 * sizeof(*key));
}

static struct rt_use *use_for(struct rt_survey *survey, const struct rt_use *use)
{
	int64_t key[3], any_key[3];
	ssize_t any = find_use(survey, use, -2, any_key),
		at = find_use(survey, use, use->port, key);

	if (at >= 0 || (any >= 0 && !use->qp))
		return &survey->uses[at >= 0 ? at : any];
	if (RT_GROW(survey->uses, survey->n_uses) ||
	    rt_map_put(&survey->use_index, key, sizeof(key), survey->n_uses) ||
	    (any < 0 && rt_map_put(&survey->use_index, any_key, sizeof(any_key), survey->n_uses)))
		return NULL;
	survey->uses[survey->n_uses] = (struct rt_use){ use->owner, use->device, use->port };
	return &survey->uses[survey->n_uses++];
}

static int count(struct rt_survey *survey, const struct rt_device_survey *device,
		 const struct rt_resource *resource)
{
	struct rt_use *sum, use = { owner_of(survey, device, resource), device->sites->device.name,
				    device->n_sites == 1 ? device->sites->number : resource->port,
				    .qp = resource->kind == RT_QP ? resource : NULL };

	for (size_t i = 0; i < device->n_sites; i++)
		if (device->sites[i].number == use.port &&
		    !rt_selects(&survey->selection, &device->sites[i]))
			return 0;
	sum = use.owner ? use_for(survey, &use) : NULL;
	if (!sum || (use.qp && RT_GROW(survey->qps, survey->n_qps)))
		return -ENOMEM;
	if (use.qp)
		survey->qps[survey->n_qps++] = use;
	sum->qps += resource->kind == RT_QP;
	sum->cqs += resource->kind == RT_CQ;
	sum->mrs += resource->kind == RT_MR;
	sum->mr_bytes += (uint64_t)MAX(resource->bytes, 0);
	return 0;
}

static int compare_uses(const void *a, const void *b)
{
	const struct rt_use *x = a, *y = b;
	const int64_t keys[][2] = { { x->port, y->port },
				    { x->owner->pid, y->owner->pid },
				    { x->qp ? x->qp->id : 0, y->qp ? y->qp->id : 0 } };
	int order = x->device == y->device ? 0 : strverscmp(x->device, y->device);

	for (size_t i = 0; !order && i < RT_COUNT(keys); i++)
		order = (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
	return order ? order : strcmp(x->owner->comm, y->owner->comm);
}

int rt_survey_end(struct rt_survey *survey, uint64_t deadline)
{
	int err = 0;

	for (size_t i = 0; !err && i < survey->n_devices; i++) {
		struct rt_device_survey *device = &survey->devices[i];

		if (!device->started || rt_thread_join(&device->thread, deadline))
			continue;
		device->started = false;
		device->error = device->answer;
		/* From the end, where the queue pairs are, which alone have a port. */
		for (size_t at = device->resources.count; !err && !device->error && at--;)
			if (device->resources.all[at].kind >= RT_CQ ||
			    device->resources.all[at].kind == RT_CONTEXT)
				err = count(survey, device, &device->resources.all[at]);
	}
	if (survey->n_uses)
		qsort(survey->uses, survey->n_uses, sizeof(*survey->uses), compare_uses);
	if (survey->n_qps)
		qsort(survey->qps, survey->n_qps, sizeof(*survey->qps), compare_uses);
	return err;
}

int rt_survey_free(struct rt_survey *survey)
{
	for (size_t i = 0; i < survey->n_devices; i++) {
		struct rt_device_survey *device = &survey->devices[i];

		if (device->started && rt_thread_join(&device->thread, 0))
			return -EBUSY;
		device->started = false;
		rt_resources_free(&device->resources);
	}
	rt_nursery_close(survey->nursery);
	for (size_t i = 0; i < survey->n_owners; i++)
		free(survey->owners[i]);
	free(survey->owners);
	free(survey->devices);
	free(survey->uses);
	free(survey->qps);
	free(survey->sites.sites);
	rt_map_free(&survey->owner_index);
	rt_map_free(&survey->use_index);
	*survey = (struct rt_survey){ 0 };
	return 0;
}
