#include "libcore/sample/plan.h"

#include <stdio.h>

#define FILES_A_THREAD 9

static const struct rt_driver_counter rxe_natives[] = {
	[RT_TX_BYTES] = { "tx_bytes", "tx_bytes", RT_SOURCE_RXE, false },
	[RT_RX_BYTES] = { "rx_bytes", "rx_bytes", RT_SOURCE_RXE, false },
};

static bool is_pma(enum rt_source source)
{
	return source == RT_SOURCE_PMA || source == RT_SOURCE_PMA_WIDE;
}

static bool is_wide(const struct rt_plan *plan, enum rt_source source)
{
	if (is_pma(source))
		return rt_inventory_find(&plan->inventory, "unicast_xmit_packets");
	/* Only mlx4 and mlx5 have 32-bit hw_counters, and only their traffic is elsewhere. */
	return plan->mapping && plan->mapping->source == RT_SOURCE_HW &&
	       strcmp(plan->mapping->family, "mlx5") != 0;
}

static void describe(const struct rt_plan *plan, const struct rt_driver_counter *native,
		     struct rt_counter *counter)
{
	rt_catalogue_describe(counter, native->name, native->source, is_wide(plan, native->source));
	if (plan->inventory.stale_pma && native->source == RT_SOURCE_PMA_WIDE)
		counter->kind = RT_KIND_WRAPS;
}

static enum rt_lane lane_for(const struct rt_plan *plan, enum rt_source source,
			     enum rt_cadence cadence)
{
	bool traffic =
		source == RT_SOURCE_RXE || (plan->mapping && source == plan->mapping->source);

	if (cadence == RT_READ_SLOW || (cadence == RT_READ_IF_FREE && !traffic))
		return RT_LANE_SLOW;
	return traffic ? RT_LANE_TRAFFIC : RT_LANE_EXTRA;
}

/* Without the probe each file of counters/ is a command, to spread over the second or over threads.
 */
static size_t group_limit(const struct rt_plan_options *options, enum rt_source source,
			  enum rt_lane lane)
{
	if (!is_pma(source) || options->blocks)
		return SIZE_MAX;
	if (lane == RT_LANE_SLOW)
		return 1;
	return options->once && source == RT_SOURCE_PMA ? FILES_A_THREAD : SIZE_MAX;
}

static struct rt_read_group *group_for(struct rt_plan *plan, enum rt_source source,
				       enum rt_lane lane, size_t most)
{
	for (size_t i = 0; i < plan->n_groups; i++)
		if (plan->groups[i].source == source && plan->groups[i].lane == lane &&
		    plan->groups[i].n_inputs < most)
			return &plan->groups[i];
	if (RT_GROW(plan->groups, plan->n_groups))
		return NULL;
	plan->groups[plan->n_groups] = (struct rt_read_group){ .source = source, .lane = lane };
	return &plan->groups[plan->n_groups++];
}

/* Paths start at the device's folder, or at the netdev's. */
static void locate(const struct rt_plan *plan, struct rt_input *input)
{
	static const char *const folders[RT_SOURCES] = {
		[RT_SOURCE_PMA_WIDE] = "counters/",
		[RT_SOURCE_PMA] = "counters/",
		[RT_SOURCE_HW] = "hw_counters/",
		[RT_SOURCE_EXT] = "counters_ext/",
		[RT_SOURCE_LINK] = "",
	};
	const struct rt_driver_counter *native = input->native;
	char *at = input->path;

	at = folders[native->source] ?
		     stpcpy(stpcpy(at, plan->folder), folders[native->source]) :
		     stpcpy(at, native->source == RT_SOURCE_DEVICE ? "hw_counters/" : "");
	stpcpy(at, native->file);
	input->field = is_pma(native->source) ? rt_pma_field(native->file) : NULL;
	input->parse = rt_parse_number;
	if (native->source == RT_SOURCE_LINK && strstr(native->file, "state"))
		input->parse = rt_parse_state;
	else if (native->source == RT_SOURCE_LINK && strcmp(native->file, "rate") == 0)
		input->parse = rt_parse_milli;
}

static int input_for(const struct rt_plan *plan, struct rt_read_group *group,
		     const struct rt_driver_counter *native)
{
	for (size_t i = 0; i < group->n_inputs; i++)
		if (group->inputs[i].native == native)
			return (int)i;
	if (RT_GROW(group->inputs, group->n_inputs) || RT_GROW(group->order, group->n_inputs))
		return -ENOMEM;
	group->order[group->n_inputs] = (uint16_t)group->n_inputs;
	group->inputs[group->n_inputs] = (struct rt_input){ .native = native, .fd = -1 };
	locate(plan, &group->inputs[group->n_inputs]);
	return (int)group->n_inputs++;
}

static int add_counter(struct rt_plan *plan, const struct rt_plan_options *options,
		       struct rt_counter *counter, const struct rt_driver_counter **parts,
		       size_t n_parts)
{
	enum rt_cadence cadence = options->want(options->context, counter);
	struct rt_port *port = plan->port;
	struct rt_output output = { .id = (uint16_t)port->n_counters,
				    .n_parts = (uint16_t)n_parts,
				    .twins = parts[n_parts - 1]->source != parts[0]->source };
	enum rt_source source = parts[0]->source;
	struct rt_read_group *group;

	/* It is by the traffic that a source's refreshes are seen. */
	if (plan->refresh_ns && !options->once && rt_role_of(counter->name) <= RT_RX_PACKETS)
		cadence = RT_READ_TICK;
	if (cadence == RT_READ_NEVER)
		return 0;
	counter->lane = (uint8_t)lane_for(plan, source, cadence);
	group = group_for(plan, source, counter->lane, group_limit(options, source, counter->lane));
	if (!group || RT_GROW(group->outputs, group->n_outputs) ||
	    RT_GROW(port->counters, port->n_counters))
		return -ENOMEM;
	for (size_t i = 0; i < n_parts; i++) {
		int input = input_for(plan, group, parts[i]);

		if (input < 0)
			return input;
		output.parts[i] = (uint16_t)input;
	}
	group->outputs[group->n_outputs++] = output;
	port->counters[port->n_counters++] = *counter;
	return 0;
}

/* Where counters/ has 32 bits and soon stops, counters_ext/ has the same counter in 64. */
static const struct rt_driver_counter *wide_twin(const struct rt_inventory *inventory,
						 const struct rt_driver_counter *native)
{
	const struct rt_driver_counter *twin;
	char name[RT_NAME_MAX + 3];

	snprintf(name, sizeof(name), "%s_64", native->name);
	twin = rt_inventory_find(inventory, name);
	return twin && twin->source == RT_SOURCE_EXT ? twin : NULL;
}

static size_t find_parts(const struct rt_plan *plan, const struct rt_plan_options *options,
			 enum rt_role role, const struct rt_driver_counter **parts)
{
	const char *const *names = plan->mapping ? plan->mapping->totals[role] : NULL;
	size_t count = 0;

	if (plan->inventory.flits && role <= RT_RX_BYTES && names && is_pma(plan->mapping->source))
		return 0;
	for (size_t i = 0; names && i < RT_MAX_PARTS && names[i]; i++) {
		parts[count] = rt_inventory_find(&plan->inventory, names[i]);
		count += parts[count] && parts[count]->source == parts[0]->source;
	}
	if (count == 1 && (parts[1] = wide_twin(&plan->inventory, parts[0])))
		count++;
	if (!count && options->rxe_bytes && role <= RT_RX_BYTES)
		parts[count++] = &rxe_natives[role];
	return count;
}

static int add_counters(struct rt_plan *plan, const struct rt_plan_options *options)
{
	const struct rt_driver_counter *parts[RT_MAX_PARTS];
	struct rt_counter counter;
	int err = 0;

	for (int role = 0; !err && plan->mapping && role < RT_TOTALS; role++) {
		size_t count = find_parts(plan, options, role, parts);

		if (!count)
			continue;
		describe(plan, parts[count - 1], &counter);
		RT_COPY(counter.name, rt_role_name(role));
		counter.class = RT_CLASS_TRAFFIC;
		counter.scale = role <= RT_RX_BYTES ? plan->mapping->byte_scale : 1;
		err = add_counter(plan, options, &counter, parts, count);
	}
	for (size_t i = 0; !err && i < plan->inventory.n_natives; i++) {
		parts[0] = &plan->inventory.natives[i];
		/* Some drivers have named a counter as we name its total. */
		if (rt_role_of(parts[0]->name) < RT_TOTALS &&
		    rt_port_find(plan->port, parts[0]->name) != RT_NO_COUNTER)
			continue;
		describe(plan, parts[0], &counter);
		err = add_counter(plan, options, &counter, parts, 1);
	}
	if (!err && plan->inventory.error &&
	    !(err = RT_GROW(plan->port->counters, plan->port->n_counters)))
		plan->port->counters[plan->port->n_counters++] = rt_unread_counter();
	return err;
}

int rt_plan_make(struct rt_plan *plan, struct rt_inventory *inventory, const struct rt_host *host,
		 const struct rt_plan_options *options)
{
	struct rt_port *port = calloc(1, sizeof(*port));
	int err = -ENOMEM;

	*plan = (struct rt_plan){ .inventory = *inventory, .port = port };
	/* Even empty lists have an address, so that they can be walked and copied. */
	if (port && !RT_GROW(plan->groups, 0) && !RT_GROW(port->counters, 0)) {
		RT_COPY(port->host, host->name);
		RT_COPY(port->boot_id, host->boot_id);
		RT_COPY(port->device, inventory->addr.device.name);
		RT_COPY(port->link_layer, inventory->link_layer);
		RT_COPY(port->netdev, inventory->addr.netdev);
		if (inventory->guid[strspn(inventory->guid, "0:")])
			RT_COPY(port->guid, inventory->guid);
		port->number = inventory->addr.number;
		snprintf(plan->folder, sizeof(plan->folder), "ports/%u/", port->number);
		port->dev_index = inventory->dev_index;
		/* A namespace that the device is only shared with has a folder of its own for it.
		 */
		if (host->root.live && inventory->has_folders)
			snprintf(port->registration, sizeof(port->registration), "0x%08x",
				 (uint32_t)inventory->addr.device.inode);
		plan->mapping = rt_inventory_mapping(inventory);
		if (plan->mapping)
			plan->refresh_ns =
				inventory->stale_pma ? RT_SEC : plan->mapping->refresh_ms * RT_MS;
		err = add_counters(plan, options);
	}
	if (err)
		rt_plan_free(plan);
	else
		rt_port_index(port);
	return err;
}

void rt_plan_free(struct rt_plan *plan)
{
	for (struct rt_read_group *group = plan->groups;
	     group && group < plan->groups + plan->n_groups; group++) {
		for (size_t i = 0; i < group->n_inputs; i++)
			rt_close(&group->inputs[i].fd);
		free(group->inputs);
		free(group->outputs);
		free(group->order);
	}
	free(plan->groups);
	rt_port_free(plan->port);
	rt_inventory_free(&plan->inventory);
	*plan = (struct rt_plan){ 0 };
}

bool rt_plan_needs_rxe_bytes(const struct rt_inventory *inventory,
			     const struct rt_plan_options *options)
{
	const struct rt_mapping *mapping = rt_inventory_mapping(inventory);
	struct rt_counter counter;

	if (!mapping || strcmp(mapping->family, "rxe") != 0 ||
	    rt_inventory_find(inventory, mapping->totals[RT_TX_BYTES][0]))
		return false;
	for (size_t i = 0; i < RT_COUNT(rxe_natives); i++) {
		rt_catalogue_describe(&counter, rxe_natives[i].name, RT_SOURCE_RXE, true);
		if (options->want(options->context, &counter) != RT_READ_NEVER)
			return true;
	}
	return false;
}

bool rt_plan_reads(const struct rt_plan *plan, enum rt_source source)
{
	for (size_t i = 0; i < plan->n_groups; i++)
		if (plan->groups[i].source == source)
			return true;
	return false;
}
