/*
 * The performance management agent's counters: counters/, and the counters_ext/ of vendors'
 * kernels. Each file takes a firmware command, unless the counter probe catches the block behind
 * the first.
 */
#include "libcore/source/mad_probe.h"
#include "libcore/source/source.h"

#define MIN_PROBE_SLOTS 512

static int discover(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	size_t first = inventory->n_natives;
	int err;

	inventory->stale_pma = strcmp(at->driver, "be2net") == 0;
	inventory->flits = strcmp(at->driver, "hfi1") == 0;
	if (!inventory->addr.links.has_traffic)
		return 0;
	err = rt_inventory_add_folder(inventory, at->port, "counters", &rt_source_pma);
	/* Most cards keep their traffic in a block of its own, PortCountersExtended. */
	for (size_t i = first; i < inventory->n_natives; i++) {
		struct rt_driver_counter *native = &inventory->natives[i];

		native->field = rt_pma_field(native->key);
		if (native->field && native->field->wide_offset)
			native->source = &rt_source_pma_traffic;
	}
	return err;
}

static void describe(const struct rt_inventory *inventory, const struct rt_driver_counter *native,
		     struct rt_counter *counter)
{
	bool traffic = native->source == &rt_source_pma_traffic;

	if (!traffic || !rt_inventory_find(inventory, "unicast_xmit_packets"))
		rt_catalogue_describe(counter, native->name, RT_WIDTH_PMA);
	if (traffic && inventory->stale_pma)
		counter->kind = RT_KIND_WRAPS;
}

static int open_pma(struct rt_source_handle *handle)
{
	struct rt_probes *probes = handle->port->probes;

	probes->mad_users++;
	probes->mad_hooked = false;
	if (!probes->mad_error)
		handle->cost = RT_COST_LOW;
	return 0;
}

/* New ports are all opened before the first starts, so the drivers are hooked once for them all. */
static void start(struct rt_source_handle *handle, struct rt_thread *reader)
{
	struct rt_probes *probes = handle->port->probes;

	if (!probes->mad && !probes->mad_error)
		probes->mad_error = rt_mad_probe_open(&probes->mad,
						      MAX(MIN_PROBE_SLOTS, 2 * probes->mad_users));
	if (!probes->mad)
		return;
	if (!probes->mad_hooked)
		probes->mad_error = rt_mad_probe_attach(probes->mad);
	probes->mad_hooked = true;
	handle->state = rt_mad_probe_claim(probes->mad, rt_thread_id(reader));
}

static void stop(struct rt_source_handle *handle)
{
	if (handle->state)
		rt_mad_probe_release(handle->port->probes->mad, handle->state);
}

/* Reads one file, and takes the other values from the block that the probe caught behind it. */
static int read_block(struct rt_source_handle *handle, struct rt_read_group *group)
{
	const volatile struct mad_slot *shared = handle->state;
	struct rt_input *lead = group->inputs, *end = group->inputs + group->n_inputs;
	struct rt_mad_read read = { .port = handle->port->inventory->addr.number,
				    .start_ns = group->started };
	struct mad_slot slot;

	while (shared && lead < end && (!lead->native->field || group->started < lead->retry.at))
		lead++;
	if (!shared || lead == end)
		return RT_USE_FILES;
	read.sequence = shared->sequence;
	rt_input_read_file(group, lead);
	read.end_ns = rt_now();
	read.field = lead->native->field;
	read.value = lead->value;
	slot = *shared;
	if (!lead->ok || !rt_mad_block_valid(&slot, &read))
		return RT_USE_FILES;
	for (struct rt_input *input = group->inputs; input < end; input++) {
		uint64_t value;

		if (rt_mad_block_get(&slot, input->native->field, &value))
			rt_input_set(input, value);
	}
	group->stamp = rt_mad_block_time(&slot);
	group->uncertainty_ns = group->stamp - slot.enter_ns;
	return 0;
}

static void explain(const struct rt_source_handle *handle, enum rt_read_method method, FILE *out)
{
	const struct rt_probes *probes = handle->port->probes;

	if (method == RT_METHOD_OWN)
		fprintf(out, " (%s)", rt_mad_probe_hooks(probes->mad));
	else
		rt_probes_explain(probes, probes->mad_error, out);
}

#define PMA_OPERATIONS                                                                       \
	.via = "the BPF probe", .folder = "counters/", .in_port = true,                      \
	.cost = RT_COST_PER_COUNTER, .describe = describe, .open = open_pma, .start = start, \
	.read = read_block, .stop = stop, .explain = explain

const struct rt_source rt_source_pma = {
	.name = "pma",
	.label = "the rest of counters/",
	.discover = discover,
	PMA_OPERATIONS,
};

const struct rt_source rt_source_pma_traffic = {
	.name = "pma_traffic",
	.label = "traffic in counters/",
	PMA_OPERATIONS,
};

static int discover_ext(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	if (!inventory->addr.links.has_traffic || !rt_names_have(&at->port_entries, "counters_ext"))
		return 0;
	return rt_inventory_add_folder(inventory, at->port, "counters_ext",
				       &rt_source_counters_ext);
}

const struct rt_source rt_source_counters_ext = {
	.name = "counters_ext",
	.label = "counters_ext/",
	.folder = "counters_ext/",
	.in_port = true,
	.discover = discover_ext,
};
