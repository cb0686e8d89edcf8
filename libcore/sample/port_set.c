#include "libcore/sample/port_set.h"

#include <unistd.h>

#include "libcore/bpf/loader.h"

/* Selected or not. A new one is still being filled in by the kernel, and waits for one rescan. */
struct rt_known_device {
	struct rt_device device;
	bool settled, adopted;
};

static struct rt_site *site_of(struct rt_member *member)
{
	return &member->reader.plan.inventory.site;
}

static int compare_members(const void *a, const void *b)
{
	return rt_port_compare((*(struct rt_member *const *)a)->reader.plan.port,
			       (*(struct rt_member *const *)b)->reader.plan.port);
}

static void discard(struct rt_crew *crew, struct rt_member *member)
{
	rt_member_stop(crew, member);
	if (RT_GROW(crew->retired.all, crew->retired.count) == 0)
		crew->retired.all[crew->retired.count++] = member;
}

void rt_crew_retire(struct rt_crew *crew, size_t index)
{
	struct rt_members *members = &crew->members;

	discard(crew, members->all[index]);
	memmove(&members->all[index], &members->all[index + 1],
		(--members->count - index) * sizeof(*members->all));
}

static void hook_drivers(struct rt_crew *crew)
{
	if (!crew->mad && !crew->mad_error)
		crew->mad_error = rt_mad_probe_open(&crew->mad, MAX(512, 2 * crew->members.count));
	if (crew->mad)
		crew->mad_error = rt_mad_probe_attach(crew->mad);
}

/* Starts the members that are new. One that cannot be started is dropped. */
static int start_members(struct rt_crew *crew)
{
	struct rt_members *members = &crew->members;
	bool pma = false;
	int first_error = 0;

	for (size_t i = 0; i < members->count; i++)
		pma |= !members->all[i]->started && rt_member_reads_pma(members->all[i]);
	if (pma)
		hook_drivers(crew);
	for (size_t i = members->count; i--;) {
		int err = members->all[i]->started ? 0 : rt_member_start(crew, members->all[i]);

		if (err) {
			first_error = err;
			rt_crew_retire(crew, i);
		}
	}
	if (members->count)
		qsort(members->all, members->count, sizeof(*members->all), compare_members);
	return first_error;
}

static struct rt_member *member_at(const struct rt_crew *crew, const struct rt_site *site)
{
	for (size_t i = 0; i < crew->members.count; i++)
		if (rt_same_site(site_of(crew->members.all[i]), site))
			return crew->members.all[i];
	return NULL;
}

/* Whether the port could now be described otherwise, and no worse. */
static bool outdated(struct rt_crew *crew, const struct rt_member *member,
		     const struct rt_site *site)
{
	struct rt_inventory inventory;
	bool changed;

	if (rt_inventory_take(&inventory, crew->host, site))
		return false;
	changed = !inventory.error && (rt_inventory_digest(&inventory) != member->digest ||
				       (member->reader.plan.inventory.error &&
					!rt_name_query_pending(&crew->queries, site)));
	rt_inventory_free(&inventory);
	return changed;
}

static bool is_returning(const struct rt_crew *crew, const struct rt_site *site)
{
	for (size_t i = 0; i < crew->returning.count; i++)
		if (rt_same_site(&crew->returning.sites[i], site))
			return true;
	return false;
}

/* By the time that it returns, it may have a name that the selection does not match. */
static int describe_anew(struct rt_crew *crew, struct rt_member *member)
{
	struct rt_sites *returning = &crew->returning;

	member->leaving = true;
	if (is_returning(crew, site_of(member)))
		return 0;
	if (RT_GROW(returning->sites, returning->count))
		return -ENOMEM;
	returning->sites[returning->count++] = *site_of(member);
	return 0;
}

static int add_member(struct rt_crew *crew, const struct rt_site *site)
{
	struct rt_members *members = &crew->members;
	int err = members->count == RT_MAX_PORTS ? -E2BIG : RT_GROW(members->all, members->count);

	if (!err)
		err = rt_member_create(crew, site, &members->all[members->count]);
	members->count += !err;
	return err;
}

/* Brings one device's members in line with its ports. A port once selected stays so. */
static int adopt(struct rt_crew *crew, struct rt_known_device *device)
{
	const struct rt_selection *selection = &crew->config.selection;
	struct rt_sites ports = { 0 };
	int err = rt_scan_ports(&crew->host->root, &device->device, &ports);
	bool again = false;

	for (size_t i = 0; !err && i < ports.count; i++) {
		const struct rt_site *site = &ports.sites[i];
		struct rt_member *member = member_at(crew, site);

		if (rt_excludes(selection, site)) {
			if (member)
				member->leaving = true;
		} else if (member && outdated(crew, member, site)) {
			err = describe_anew(crew, member);
			again = true;
		} else if (!member && (rt_selects(selection, site) || is_returning(crew, site))) {
			err = add_member(crew, site);
		}
	}
	free(ports.sites);
	crew->newcomers |= again;
	device->adopted = !err && !again;
	return err;
}

static struct rt_known_device *known(const struct rt_crew *crew, ino_t inode, size_t guess)
{
	for (size_t i = 0; i < crew->n_devices; i++) {
		struct rt_known_device *device = &crew->devices[(guess + i) % crew->n_devices];

		if (device->device.inode == inode)
			return device;
	}
	return NULL;
}

/* Replaces the table of devices. A renamed one is due to be adopted again. */
static int list_devices(struct rt_crew *crew, bool *due, struct rt_known_device **table)
{
	struct rt_device *devices;
	size_t count;
	int err = rt_scan_devices(&crew->host->root, &devices, &count);

	*table = err ? NULL : calloc(count + 1, sizeof(**table));
	if (!*table) {
		free(devices);
		return err ? err : -ENOMEM;
	}
	crew->newcomers = false;
	for (size_t i = 0; i < count; i++) {
		const struct rt_known_device *old = known(crew, devices[i].inode, i);

		(*table)[i].device = devices[i];
		(*table)[i].settled = old || !crew->devices;
		(*table)[i].adopted =
			old && old->adopted && !strcmp(old->device.name, devices[i].name);
		*due |= (*table)[i].settled && !(*table)[i].adopted;
		crew->newcomers |= !(*table)[i].settled;
	}
	free(crew->devices);
	free(devices);
	crew->devices = *table;
	crew->n_devices = count;
	return 0;
}

static void follow_devices(struct rt_crew *crew)
{
	for (size_t i = 0; i < crew->members.count; i++) {
		struct rt_member *member = crew->members.all[i];
		struct rt_known_device *now = known(crew, site_of(member)->device.inode, i);
		struct rt_port *port = member->reader.plan.port;

		if (!now) {
			member->leaving = member->vanished = true;
		} else if (strcmp(now->device.name, port->device) != 0) {
			RT_COPY(member->old_name, port->device);
			RT_COPY(port->device, now->device.name);
		}
	}
}

static int scan(struct rt_crew *crew, bool first)
{
	struct rt_known_device *table;
	bool due = false;
	int err = list_devices(crew, &due, &table), start_error;

	if (err)
		return err;
	follow_devices(crew);
	if (due)
		rt_host_refresh(crew->host);
	/* Counters and ports can also come and go within a device, so each is looked at in turn. */
	if (!first && crew->n_devices)
		table[crew->audited++ % crew->n_devices].adopted = false;
	for (size_t i = 0; i < crew->n_devices && !(err && first); i++) {
		int own = table[i].settled && !table[i].adopted ? adopt(crew, &table[i]) : 0;

		err = err ? err : own;
	}
	start_error = start_members(crew);
	return err ? err : start_error;
}

int rt_crew_open(struct rt_crew *crew, struct rt_host *host, const struct rt_sampler_config *config)
{
	int no_bpf = 0, err;

	/* Loading and attaching take longer than reading every file once. */
	if (!config->bpf || config->once || !host->root.live)
		no_bpf = -ECANCELED;
	else if (!rt_probe_permitted(false))
		no_bpf = -EPERM;
	*crew = (struct rt_crew){
		.host = host,
		.config = *config,
		.schedule = { .interval = config->interval_ns,
			      .limit = config->ticks,
			      .once = config->once },
		.mad_error = no_bpf,
		.rxe_error = no_bpf || rt_probe_permitted(true) ? no_bpf : -EPERM,
	};
	/* The kernel has this many return probes, and more reads would only wait for a CPU. */
	crew->in_flight_most =
		config->once ? RT_MAX_PORTS : (size_t)MAX(10, 2 * sysconf(_SC_NPROCESSORS_CONF));
	rt_gate_init(&crew->in_flight, (long)crew->in_flight_most);
	err = rt_nursery_open(&crew->nursery, config->detachable && host->root.live);
	return err ? err : scan(crew, true);
}

static void reap(struct rt_crew *crew, uint64_t deadline)
{
	struct rt_members *retired = &crew->retired;

	for (size_t i = retired->count; i--;)
		if (rt_member_destroy(retired->all[i], deadline) == 0)
			retired->all[i] = retired->all[--retired->count];
}

void rt_crew_rescan(struct rt_crew *crew)
{
	int err;

	reap(crew, 0);
	err = scan(crew, false);
	crew->error = err ? err : crew->error;
}

void rt_crew_order(struct rt_crew *crew, enum rt_order order)
{
	crew->order = order;
	for (size_t i = 0; i < crew->members.count; i++)
		rt_reader_order(&crew->members.all[i]->reader, order);
}

struct rt_member *rt_crew_find(const struct rt_crew *crew, const struct rt_port *port)
{
	for (size_t i = 0; i < crew->members.count; i++)
		if (crew->members.all[i]->reader.plan.port == port)
			return crew->members.all[i];
	return NULL;
}

int rt_crew_close(struct rt_crew *crew, uint64_t deadline, rt_stuck_fn *stuck, void *context)
{
	rt_crew_order(crew, RT_ORDER_STOP);
	while (crew->members.count)
		rt_crew_retire(crew, crew->members.count - 1);
	reap(crew, deadline);
	for (size_t i = 0; stuck && i < crew->retired.count; i++)
		stuck(context, crew->retired.all[i]->reader.plan.port);
	if (crew->retired.count || rt_name_queries_close(&crew->queries, deadline))
		return -EBUSY;
	rt_nursery_close(crew->nursery);
	rt_mad_probe_close(crew->mad);
	rt_rxe_probe_close(crew->rxe);
	rt_card_gates_free(crew);
	free(crew->members.all);
	free(crew->retired.all);
	free(crew->devices);
	free(crew->returning.sites);
	return 0;
}
