#include "libcore/sample/port_set.h"

#include <stdio.h>
#include <unistd.h>

#include "config.h"
#include "libcore/device/pci.h"

/* Other devices may wait for a stuck device's locks, and our waits for them must not add up. */
#define SHORT_WAIT_NS (50 * RT_MS)

/* A device of the host, whether or not any of its ports is selected. */
struct rt_known_device {
	struct rt_device device;
	bool settled; /* an earlier scan saw it too, so the kernel has filled in its folders */
	bool adopted; /* its ports have been brought in line, by adopt() */
};

static struct rt_port_addr *addr_of(struct rt_sampled_port *sampled)
{
	return &sampled->reader.plan.inventory.addr;
}

static int compare_ports(const void *a, const void *b)
{
	return rt_port_compare((*(struct rt_sampled_port *const *)a)->reader.plan.port,
			       (*(struct rt_sampled_port *const *)b)->reader.plan.port);
}

static void discard(struct rt_port_set *port_set, struct rt_sampled_port *sampled)
{
	rt_sampled_port_stop(sampled);
	if (RT_GROW(port_set->retired.all, port_set->retired.count) == 0)
		port_set->retired.all[port_set->retired.count++] = sampled;
}

void rt_port_set_retire(struct rt_port_set *port_set, size_t index)
{
	struct rt_sampled_ports *ports = &port_set->ports;

	discard(port_set, ports->all[index]);
	memmove(&ports->all[index], &ports->all[index + 1],
		(--ports->count - index) * sizeof(*ports->all));
}

/* Plans and starts the readers of new ports. A port for which either fails is dropped. */
static int start_ports(struct rt_port_set *port_set, uint64_t patience_ns)
{
	struct rt_sampled_ports *ports = &port_set->ports;
	uint64_t deadline = rt_now() + patience_ns;
	int first_error = 0;

	for (size_t i = 0; i < ports->count;) {
		int err = ports->all[i]->started ?
				  0 :
				  rt_sampled_port_plan(port_set, ports->all[i], deadline);

		if (err)
			rt_port_set_retire(port_set, i);
		else
			i++;
		first_error = first_error ? first_error : err;
	}
	for (size_t i = ports->count; i--;) {
		int err =
			ports->all[i]->started ? 0 : rt_sampled_port_start(port_set, ports->all[i]);

		if (err) {
			first_error = err;
			rt_port_set_retire(port_set, i);
		}
	}
	if (ports->count)
		qsort(ports->all, ports->count, sizeof(*ports->all), compare_ports);
	return first_error;
}

static struct rt_sampled_port *port_at(const struct rt_port_set *port_set,
				       const struct rt_port_addr *addr)
{
	for (size_t i = 0; i < port_set->ports.count; i++)
		if (rt_same_addr(addr_of(port_set->ports.all[i]), addr))
			return port_set->ports.all[i];
	return NULL;
}

/* Whether the port now lists other counters, or lists those that it failed to list before. */
static bool is_outdated(struct rt_port_set *port_set, const struct rt_sampled_port *sampled,
			const struct rt_port_addr *addr)
{
	struct rt_inventory inventory;
	bool changed;

	if (rt_inventory_take(&inventory, port_set->host, addr, &port_set->config.wishes))
		return false;
	changed = !inventory.error && (rt_inventory_digest(&inventory) != sampled->digest ||
				       sampled->reader.sources.outdated ||
				       (sampled->reader.plan.inventory.error &&
					!rt_name_query_pending(&port_set->queries, addr)));
	rt_inventory_free(&inventory);
	return changed;
}

static bool is_returning(const struct rt_port_set *port_set, const struct rt_port_addr *addr)
{
	for (size_t i = 0; i < port_set->returning.count; i++)
		if (rt_same_addr(&port_set->returning.addrs[i], addr))
			return true;
	return false;
}

/* A port that was asked for by name must be followed throughout, wherever it goes. */
static bool may_move(struct rt_sampled_port *sampled)
{
	return addr_of(sampled)->links.shares_cable && !addr_of(sampled)->named;
}

static bool has_moved(const struct rt_port_set *port_set, struct rt_sampled_port *sampled)
{
	char function[2 * RT_NAME_MAX];

	snprintf(function, sizeof(function), "bus/pci/devices/%s",
		 addr_of(sampled)->links.function);
	return may_move(sampled) && rt_pci_device_is_elsewhere(port_set->host->root.fd, function);
}

/* Removes the port, and notes that it stays selected even if it is renamed before it returns. */
static int describe_anew(struct rt_port_set *port_set, struct rt_sampled_port *sampled,
			 const struct rt_port_addr *now)
{
	struct rt_port_addrs *returning = &port_set->returning;

	sampled->leaving = true;
	/* Where RDMA devices are shared, only its netdev goes into the pod. */
	if (may_move(sampled) && !now->netdev[0] != !addr_of(sampled)->netdev[0])
		sampled->end = RT_END_MOVED;
	if (is_returning(port_set, addr_of(sampled)))
		return 0;
	if (RT_GROW(returning->addrs, returning->count))
		return -ENOMEM;
	returning->addrs[returning->count++] = *addr_of(sampled);
	return 0;
}

static int add_port(struct rt_port_set *port_set, const struct rt_port_addr *addr)
{
	struct rt_sampled_ports *ports = &port_set->ports;
	int err = ports->count == RT_MAX_PORTS ? -E2BIG : RT_GROW(ports->all, ports->count);

	if (!err)
		err = rt_sampled_port_create(port_set, addr, &ports->all[ports->count]);
	ports->count += !err;
	return err;
}

/* Brings the sampled ports in line with the ports that one device has now. */
static int adopt(struct rt_port_set *port_set, struct rt_known_device *device)
{
	const struct rt_selection *selection = &port_set->config.selection;
	struct rt_port_addrs ports = { 0 };
	int err = rt_scan_ports(&port_set->host->root, &device->device, &ports);
	bool again = false;

	for (size_t i = 0; !err && i < ports.count; i++) {
		struct rt_port_addr *addr = &ports.addrs[i];
		struct rt_sampled_port *sampled = port_at(port_set, addr);

		addr->named =
			sampled ? addr_of(sampled)->named : rt_selection_names(selection, addr);
		if (addr->links.type == RT_TYPE_MANAGEMENT && !addr->named &&
		    !port_set->config.wishes.info)
			continue;
		if (rt_excludes(selection, addr)) {
			if (sampled)
				sampled->leaving = true;
		} else if (sampled && is_outdated(port_set, sampled, addr)) {
			err = describe_anew(port_set, sampled, addr);
			again = true;
		} else if (!sampled &&
			   (rt_selects(selection, addr) || is_returning(port_set, addr))) {
			err = add_port(port_set, addr);
		}
	}
	free(ports.addrs);
	port_set->newcomers |= again;
	device->adopted = !err && !again;
	return err;
}

static struct rt_known_device *find_device(const struct rt_port_set *port_set, ino_t inode,
					   size_t guess)
{
	for (size_t i = 0; i < port_set->n_devices; i++) {
		struct rt_known_device *device =
			&port_set->devices[(guess + i) % port_set->n_devices];

		if (device->device.inode == inode)
			return device;
	}
	return NULL;
}

/* Replaces the table of devices. Sets `due` if any is to be adopted, as a renamed device is. */
static int list_devices(struct rt_port_set *port_set, bool *due, struct rt_known_device **table)
{
	struct rt_device *devices;
	size_t count;
	int err = rt_scan_devices(&port_set->host->root, &devices, &count);

	*table = err ? NULL : calloc(count + 1, sizeof(**table));
	if (!*table) {
		free(devices);
		return err ? err : -ENOMEM;
	}
	port_set->newcomers = false;
	for (size_t i = 0; i < count; i++) {
		const struct rt_known_device *old = find_device(port_set, devices[i].inode, i);

		(*table)[i].device = devices[i];
		(*table)[i].settled = old || !port_set->devices;
		(*table)[i].adopted =
			old && old->adopted && !strcmp(old->device.name, devices[i].name);
		*due |= (*table)[i].settled && !(*table)[i].adopted;
		port_set->newcomers |= !(*table)[i].settled;
	}
	free(port_set->devices);
	free(devices);
	port_set->devices = *table;
	port_set->n_devices = count;
	return 0;
}

static void mark_renamed_and_gone(struct rt_port_set *port_set)
{
	for (size_t i = 0; i < port_set->ports.count; i++) {
		struct rt_sampled_port *sampled = port_set->ports.all[i];
		struct rt_known_device *now =
			find_device(port_set, addr_of(sampled)->device.inode, i);
		struct rt_port *port = sampled->reader.plan.port;

		if (!now) {
			sampled->leaving = true;
			sampled->end =
				has_moved(port_set, sampled) ? RT_END_MOVED : RT_END_VANISHED;
		} else if (strcmp(now->device.name, port->device) != 0) {
			RT_COPY(sampled->old_name, port->device);
			RT_COPY(port->device, now->device.name);
		}
	}
}

static int scan(struct rt_port_set *port_set, bool first)
{
	struct rt_known_device *table;
	bool due = false, stuck = rt_name_query_pending(&port_set->queries, NULL);
	int err = list_devices(port_set, &due, &table), start_error;

	if (err)
		return err;
	mark_renamed_and_gone(port_set);
	if (due)
		rt_host_refresh(port_set->host);
	/* Counters and ports can also come and go within a device, so each rescan checks one. */
	if (!first && port_set->n_devices)
		table[port_set->audited++ % port_set->n_devices].adopted = false;
	for (size_t i = 0; i < port_set->n_devices && !(err && first); i++) {
		int own = table[i].settled && !table[i].adopted ? adopt(port_set, &table[i]) : 0;

		err = err ? err : own;
	}
	start_error = start_ports(port_set, stuck ? SHORT_WAIT_NS :
						    MIN(port_set->config.timeout_ns / 2, RT_SEC));
	return err ? err : start_error;
}

static const char *why_no_bpf(const struct rt_host *host, const struct rt_sampler_config *config)
{
	if (!RT_HAVE_BPF)
		return "this build has no BPF";
	if (!host->root.live)
		return "a plain tree";
	if (!config->bpf)
		return "BPF is turned off";
	return config->mode == RT_MODE_ONCE ? "one read is not worth loading BPF" : NULL;
}

int rt_port_set_open(struct rt_port_set *port_set, struct rt_host *host,
		     const struct rt_sampler_config *config)
{
	*port_set = (struct rt_port_set){
		.host = host,
		.config = *config,
		.schedule = { config->mode, config->interval_ns, config->last_tick,
			      config->timeout_ns, config->wait_for_baseline },
	};
	rt_probes_init(&port_set->probes, why_no_bpf(host, config));
	/* The kernel has this many return probes, and more reads would only wait for a CPU. */
	port_set->max_in_flight = config->mode == RT_MODE_ONCE ?
					  RT_MAX_PORTS :
					  (size_t)MAX(10, 2 * sysconf(_SC_NPROCESSORS_CONF));
	rt_fifo_sem_init(&port_set->in_flight, (long)port_set->max_in_flight);
	return scan(port_set, true);
}

static void reap(struct rt_port_set *port_set, uint64_t deadline)
{
	struct rt_sampled_ports *retired = &port_set->retired;

	for (size_t i = retired->count; i--;)
		if (rt_sampled_port_destroy(retired->all[i], deadline) == 0)
			retired->all[i] = retired->all[--retired->count];
}

void rt_port_set_rescan(struct rt_port_set *port_set)
{
	int err;

	reap(port_set, 0);
	err = scan(port_set, false);
	if (err || port_set->error_is_old)
		port_set->error = err;
	port_set->error_is_old = false;
}

void rt_port_set_command(struct rt_port_set *port_set, enum rt_reader_cmd command)
{
	port_set->command = command;
	for (size_t i = 0; i < port_set->ports.count; i++)
		rt_reader_command(&port_set->ports.all[i]->reader, command);
}

struct rt_sampled_port *rt_port_set_find(const struct rt_port_set *port_set,
					 const struct rt_port *port)
{
	for (size_t i = 0; i < port_set->ports.count; i++)
		if (port_set->ports.all[i]->reader.plan.port == port)
			return port_set->ports.all[i];
	return NULL;
}

int rt_port_set_close(struct rt_port_set *port_set, uint64_t deadline, rt_stuck_fn *stuck,
		      void *context)
{
	rt_port_set_command(port_set, RT_CMD_STOP);
	while (port_set->ports.count)
		rt_port_set_retire(port_set, port_set->ports.count - 1);
	reap(port_set, deadline);
	for (size_t i = 0; stuck && i < port_set->retired.count; i++)
		stuck(context, port_set->retired.all[i]->reader.plan.port);
	if (port_set->retired.count || rt_name_queries_close(&port_set->queries, deadline))
		return -EBUSY;
	rt_probes_close(&port_set->probes);
	rt_card_sems_free(port_set);
	free(port_set->ports.all);
	free(port_set->retired.all);
	free(port_set->devices);
	free(port_set->returning.addrs);
	return 0;
}
