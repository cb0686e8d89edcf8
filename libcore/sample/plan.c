#include "libcore/sample/plan.h"

#define BYTES_A_WORD 4

static void describe(const struct rt_plan *plan, const struct rt_driver_counter *native,
		     struct rt_counter *counter)
{
	/* Only mlx4 and mlx5 have 32-bit hw_counters, and only their traffic is elsewhere. */
	bool wide = plan->mapping && !plan->mapping->narrow &&
		    rt_mapping_reads(plan->mapping, &rt_source_hw_counters);

	rt_catalogue_describe(counter, native->name, wide ? RT_WIDTH_64 : RT_WIDTH_NARROW);
	if (native->source->describe)
		native->source->describe(&plan->inventory, native, counter);
	if (plan->mapping && plan->mapping->pma_wraps && counter->kind == RT_KIND_SATURATES &&
	    native->source == &rt_source_pma)
		counter->kind = RT_KIND_WRAPS;
	/* A driver's plain number may happen to have the name of one of our texts. */
	if (native->file.parse == rt_parse_number && rt_is_level(counter))
		counter->kind = RT_KIND_LEVEL;
	counter->cost = (uint8_t)native->source->cost;
	counter->optional = native->file.optional;
}

static enum rt_lane lane_for(const struct rt_plan *plan, const struct rt_source *source,
			     enum rt_cadence cadence)
{
	bool traffic =
		source->gives_totals || (plan->mapping && rt_mapping_reads(plan->mapping, source));

	if (source->cost == RT_COST_HOST_LOCK)
		return RT_LANE_SIDE;
	if (cadence == RT_READ_SLOW || (cadence == RT_READ_IF_FREE && !traffic))
		return RT_LANE_SLOW;
	return traffic ? RT_LANE_TRAFFIC : RT_LANE_EXTRA;
}

static struct rt_read_group *group_for(struct rt_plan *plan, struct rt_source_handle *handle,
				       enum rt_lane lane)
{
	/* Slow counters that cost a command each are spread over the second. */
	bool alone = lane == RT_LANE_SLOW && handle->cost == RT_COST_PER_COUNTER;

	for (size_t i = 0; !alone && i < plan->n_groups; i++)
		if (plan->groups[i].handle == handle && plan->groups[i].lane == lane)
			return &plan->groups[i];
	if (RT_GROW(plan->groups, plan->n_groups))
		return NULL;
	plan->groups[plan->n_groups] = (struct rt_read_group){ .handle = handle, .lane = lane };
	return &plan->groups[plan->n_groups++];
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
	struct rt_source_handle *handle;
	struct rt_read_group *group;

	/* A source's refreshes are seen by its traffic moving, so the traffic is always read. */
	if (plan->refresh_ns && options->sources->streaming &&
	    rt_role_of(counter->name) < RT_TRAFFIC_COUNTERS)
		cadence = RT_READ_TICK;
	if (cadence == RT_READ_NEVER)
		return 0;
	handle = rt_sources_use(options->sources, parts[0]->source);
	if (!handle)
		return 0;
	counter->lane = (uint8_t)lane_for(plan, handle->source, cadence);
	plan->side_is_asked_for |= counter->lane == RT_LANE_SIDE && cadence == RT_READ_TICK;
	group = group_for(plan, handle, counter->lane);
	if (!group || RT_GROW(group->outputs, group->n_outputs) ||
	    RT_GROW(port->counters, port->n_counters))
		return -ENOMEM;
	for (size_t i = 0; i < n_parts; i++) {
		int input = rt_group_input(group, parts[i]);

		if (input < 0)
			return input;
		output.parts[i] = (uint16_t)input;
	}
	group->outputs[group->n_outputs++] = output;
	port->counters[port->n_counters++] = *counter;
	return 0;
}

static int add_counters(struct rt_plan *plan, const struct rt_plan_options *options)
{
	const struct rt_driver_counter *parts[RT_MAX_PARTS];
	struct rt_counter counter;
	int err = 0;

	for (int role = 0; !err && plan->mapping && role < RT_TOTALS; role++) {
		size_t count = rt_inventory_total(&plan->inventory, plan->mapping, role, parts);

		if (!count)
			continue;
		describe(plan, parts[count - 1], &counter);
		RT_COPY(counter.name, rt_role_name(role));
		counter.class = RT_CLASS_TRAFFIC;
		counter.scale = rt_role_is_bytes(role) && plan->mapping->words ? BYTES_A_WORD : 1;
		err = add_counter(plan, options, &counter, parts, count);
	}
	for (size_t i = 0; !err && i < plan->inventory.n_natives; i++) {
		parts[0] = &plan->inventory.natives[i];
		/* Some drivers give a counter the name that we give its total. */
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

static void name_port(struct rt_port *port, const struct rt_inventory *inventory,
		      const struct rt_host *host)
{
	RT_COPY(port->host, host->name);
	RT_COPY(port->boot_id, host->boot_id);
	RT_COPY(port->device, inventory->addr.device.name);
	RT_COPY(port->link_layer, inventory->link_layer);
	RT_COPY(port->netdev, inventory->addr.netdev);
	if (inventory->guid[strspn(inventory->guid, "0:")])
		RT_COPY(port->guid, inventory->guid);
	port->type = (uint8_t)inventory->addr.links.type;
	port->number = inventory->addr.number;
	port->dev_index = inventory->dev_index;
	/* In a namespace that the device is only shared with, its folder has another inode. */
	if (host->root.live && inventory->has_folders)
		snprintf(port->registration, sizeof(port->registration), "0x%08x",
			 (uint32_t)inventory->addr.device.inode);
}

int rt_plan_make(struct rt_plan *plan, const struct rt_host *host,
		 const struct rt_plan_options *options)
{
	int err;

	plan->port = calloc(1, sizeof(*plan->port));
	/* Even empty lists have an address, so that they can be walked and copied. */
	if (!plan->port || RT_GROW(plan->groups, 0) || RT_GROW(plan->port->counters, 0))
		return -ENOMEM;
	name_port(plan->port, &plan->inventory, host);
	plan->mapping = rt_inventory_mapping(&plan->inventory);
	if (plan->mapping)
		plan->refresh_ns =
			plan->inventory.stale_pma ? RT_SEC : plan->mapping->refresh_ms * RT_MS;
	err = add_counters(plan, options);
	if (err)
		return err;
	rt_port_index(plan->port);
	plan->texts = calloc(plan->port->n_counters + 1, sizeof(*plan->texts));
	return plan->texts ? 0 : -ENOMEM;
}

void rt_plan_free(struct rt_plan *plan)
{
	for (size_t i = 0; i < plan->n_groups; i++)
		rt_group_free(&plan->groups[i]);
	free(plan->groups);
	free(plan->texts);
	rt_port_free(plan->port);
	rt_inventory_free(&plan->inventory);
	*plan = (struct rt_plan){ 0 };
}
