#include "cmd/stream/rate_rows.h"

#include "libcore/util/name_list.h"

const struct column rate_columns[RATE_COLUMNS] = {
	COMMON_COLUMNS_TITLED("TIME", NULL),
	{ "dt_ns", NULL, COL_UINT, UNIT_NS },
	{ "state", "STATE", COL_TEXT, UNIT_PLAIN, rt_state_name },
	{ "tx_gbps", "TX Gb/s", COL_REAL, UNIT_DECIMAL },
	{ "rx_gbps", "RX Gb/s", COL_REAL, UNIT_DECIMAL },
	{ "tx_pps", "TX pkt/s", COL_REAL, UNIT_COUNT },
	{ "rx_pps", "RX pkt/s", COL_REAL, UNIT_COUNT },
	{ "rx_drops_per_sec", "DROPS/s", COL_REAL, UNIT_COUNT },
	{ "tx_util_pct", NULL, COL_REAL, UNIT_DECIMAL },
	{ "rx_util_pct", NULL, COL_REAL, UNIT_DECIMAL },
};

struct rated_port {
	struct rt_meter meter;
	int *term_ids, *extra_ids;
	uint64_t key; /* tells it from every other port of any input */
};

static void release_port(void *entry)
{
	struct rated_port *rated = entry;

	free(rated->term_ids);
	free(rated->extra_ids);
}

int rates_open(struct rates *rates, const struct options *options)
{
	int status;

	*rates = (struct rates){ .ports = RT_PORT_TABLE(struct rated_port, .metered = true,
							.release = release_port) };
	status = rows_open(&rates->rows, options, true);
	rates->rows.conditions.ongoing = true;
	return status;
}

static bool needs(const struct rates *rates, int column)
{
	return rows_need(&rates->rows, rate_columns[column].name, rate_columns[column].title);
}

static bool field_names(const struct options *options, const char *base)
{
	char name[RT_NAME_MAX + sizeof(RATE_SUFFIX)];

	snprintf(name, sizeof(name), "%s" RATE_SUFFIX, base);
	return rt_list_has(options->fields, name);
}

/* The link's state and rate are levels too, but the rows have their own fields for those. */
static bool can_be_extra(const struct rt_counter *counter)
{
	return !rt_is_level(counter) || counter->class == RT_CLASS_GAUGE;
}

static bool is_named(const struct rates *rates, const struct rt_counter *counter)
{
	const struct options *options = rates->rows.options;
	const char *flaps = rt_class_name(RT_CLASS_LINK_CHANGES);

	if (conditions_needs(&rates->rows.conditions, counter) ||
	    (counter->class == RT_CLASS_GAUGE && rt_list_has(options->fields, counter->name)) ||
	    field_names(options, counter->name) ||
	    field_names(options, rt_base_name(counter->name)) ||
	    field_names(options, rt_class_name(counter->class)) ||
	    (rt_witnesses_link(counter->name) &&
	     (field_names(options, flaps) || rt_list_has(options->counters, flaps))))
		return true;
	return !options->fields && can_be_extra(counter) &&
	       counter_filter_matches(options->counters, counter);
}

/*
 * A counter that is cleared may show no change, while the others of its block fall. The totals
 * stand for the traffic files of counters/, and pause counters are too dear to read for this alone.
 */
static bool shows_clears(const struct rt_counter *counter)
{
	const struct rt_pma_field *field = rt_pma_field(counter->name);

	if (field)
		return !field->wide_offset;
	return !rt_is_level(counter) && counter->class != RT_CLASS_OTHER &&
	       counter->class != RT_CLASS_LINK && counter->class != RT_CLASS_QUALITY &&
	       counter->cost != RT_COST_HOST_LOCK;
}

enum rt_cadence rates_want(void *context, const struct rt_counter *counter)
{
	struct rates *rates = context;
	int role = (int)rt_role_of(counter->name);

	available_counters_add(&rates->available_counters, counter);
	if (is_named(rates, counter))
		return can_be_extra(counter) ? RT_READ_TICK : RT_READ_SLOW;
	if (role < RT_TOTALS && needs(rates, RATE_TX_GBPS + role))
		return role == RT_RX_DROPS ? RT_READ_IF_FREE : RT_READ_TICK;
	if (role <= RT_RX_BYTES && needs(rates, RATE_TX_UTIL + role))
		return RT_READ_TICK;
	if (role == RT_LINK_STATE && (needs(rates, RATE_STATE) || rates->rows.conditions.n_gates ||
				      conditions_names(&rates->rows.conditions, "active_ports")))
		return RT_READ_SLOW;
	if ((role == RT_LINK_RATE || role == RT_LINK_STATE) &&
	    (needs(rates, RATE_TX_UTIL) || needs(rates, RATE_RX_UTIL)))
		return RT_READ_SLOW;
	if (role == RT_UNCOUNTED)
		return RT_READ_SLOW;
	if (shows_clears(counter) &&
	    conditions_tests_counters(&rates->rows.conditions, TABLE(rate_columns)))
		return RT_READ_SLOW;
	return RT_READ_NEVER;
}

static int add_extra(struct rates *rates, const struct rt_counter *counter, bool gauge)
{
	const char *base = counter->name;
	struct extra extra = { .class = rt_class_parse(base), .gauge = gauge };

	if (rt_is_level(counter) && !gauge)
		return fail("%s is a gauge or a setting, and has no rate", base);
	if ((extra.class >= 0 && !rt_class_has_sum(extra.class)) || rt_role_of(base) == RT_RX_DROPS)
		return EXIT_OK;
	for (size_t i = 0; i < rates->n_extras; i++)
		if (strcmp(rates->extras[i].base, base) == 0)
			return EXIT_OK;
	RT_COPY(extra.base, base);
	snprintf(extra.name, sizeof(extra.name), "%s%s", extra.base, gauge ? "" : RATE_SUFFIX);
	XGROW(rates->extras, rates->n_extras);
	rates->extras[rates->n_extras++] = extra;
	return EXIT_OK;
}

/* For a class, `counter` gets only the name. */
static bool is_known(const struct name_scope *name_scope, const char *name,
		     struct rt_counter *counter)
{
	return !strpbrk(name, "*?[") &&
	       (name_scope_counter(name_scope, name, counter) || rt_class_parse(name) >= 0);
}

/* Adds either the rates or the gauges that --counters and --fields ask for. */
static int find_extras(struct rates *rates, const struct name_scope *name_scope, bool gauges)
{
	const struct options *options = rates->rows.options;
	const char *list = options->counters;
	char item[RT_NAME_MAX * 2];
	struct rt_counter named;
	int status = EXIT_OK;

	while (!status && rt_list_next(&list, item, sizeof(item))) {
		if (is_known(name_scope, item, &named) && (named.class == RT_CLASS_GAUGE) == gauges)
			status = add_extra(rates, &named, gauges);
		for (size_t i = 0; !status && i < rates->available_counters.count; i++) {
			const struct rt_counter *counter = &rates->available_counters.counters[i];

			if ((gauges ? counter->class == RT_CLASS_GAUGE : !rt_is_level(counter)) &&
			    counter_filter_item_matches(item, counter))
				status = add_extra(rates, counter, gauges);
		}
	}
	for (list = options->fields; !status && rt_list_next(&list, item, sizeof(item));)
		if (cut_rate_suffix(item) != gauges && is_known(name_scope, item, &named) &&
		    (!gauges || named.class == RT_CLASS_GAUGE))
			status = add_extra(rates, &named, gauges);
	return status;
}

int rates_begin(struct rates *rates)
{
	struct name_scope name_scope = { .port_counts = !rates->hosts,
					 .deltas = true,
					 .gauges = true,
					 .find_counter = available_counters_find,
					 .context = &rates->available_counters };
	size_t count;

	if (counter_filter_check(rates->rows.options->counters, &rates->available_counters) ||
	    find_extras(rates, &name_scope, false) || find_extras(rates, &name_scope, true))
		return EXIT_ERROR;
	count = RATE_COLUMNS + rates->n_extras;
	rates->cells = xcalloc(count, sizeof(*rates->cells));
	rates->columns = xcalloc(count, sizeof(*rates->columns));
	memcpy(rates->columns, rate_columns, sizeof(rate_columns));
	if (rates->hosts)
		rates->columns[COL_HOST].title = "HOST";
	for (size_t i = 0; i < rates->n_extras; i++)
		rates->columns[RATE_COLUMNS + i] =
			(struct column){ rates->extras[i].name, rates->extras[i].name,
					 rates->extras[i].gauge ? COL_UINT : COL_REAL, UNIT_COUNT };
	name_scope.table = (struct table){ rates->columns, count };
	return rows_begin(&rates->rows, &name_scope);
}

/* Without a delta, a counter that the port has given before is in doubt; any other is absent. */
static struct cell rate_cell(const struct rt_meter *meter, int id, bool gbps)
{
	const struct rt_delta *delta = rt_meter_delta(meter, id);

	if (rt_likely(delta && rt_delta_has_rate(delta)))
		return cell_real(gbps ? rt_delta_gbps(delta) : rt_delta_per_sec(delta));
	if (id < 0 && meter->port->role[RT_UNREAD] >= 0)
		return UNKNOWN_CELL;
	return id >= 0 && (meter->readings[id].seen || !meter->samples || rt_meter_silent(meter)) ?
		       UNKNOWN_CELL :
		       ABSENT_CELL;
}

static struct cell sum_cell(struct rt_sum sum)
{
	if (rt_sum_has_rate(&sum))
		return cell_real(sum.per_sec);
	return sum.exact && !sum.staggered ? ABSENT_CELL : UNKNOWN_CELL;
}

/* That of the first counter, which is a traffic total if any was read. */
static struct cell interval_cell(const struct rt_meter *meter)
{
	rt_bits_for_each(id, meter->fresh, meter->port->n_counters)
		if (meter->port->counters[id].lane < RT_LANE_SLOW &&
		    rt_meter_delta(meter, (int)id) && meter->readings[id].delta.dt_ns)
			return cell_uint(meter->readings[id].delta.dt_ns);
	return meter->dt_ns ? cell_uint(meter->dt_ns) : UNKNOWN_CELL;
}

void rates_fill(struct cell *cells, const struct rt_meter *meter)
{
	const int16_t *roles = meter->port->role;
	uint64_t state = RT_STATE_ACTIVE, mbps = 0;

	cells[RATE_DT] = interval_cell(meter);
	if (meter->dt_ns && rt_meter_level(meter, RT_LINK_STATE, &state))
		cells[RATE_STATE] = cell_state_name(rt_state_name(state));
	else
		cells[RATE_STATE] = roles[RT_LINK_STATE] < 0 ? ABSENT_CELL : UNKNOWN_CELL;
	for (int role = 0; role < RT_TOTALS; role++)
		cells[RATE_TX_GBPS + role] = rate_cell(meter, roles[role], role <= RT_RX_BYTES);
	rt_meter_level(meter, RT_LINK_RATE, &mbps);
	for (int side = 0; side < 2; side++) {
		struct cell *util = &cells[RATE_TX_UTIL + side];

		*util = cells[RATE_TX_GBPS + side];
		if (util->state == CELL_KNOWN && mbps)
			*util = cell_real(util->real * 1e5 / (double)mbps);
		else if (util->state == CELL_KNOWN) /* a link that is down has no rate */
			*util = state == RT_STATE_ACTIVE && roles[RT_LINK_RATE] >= 0 ?
					UNKNOWN_CELL :
					ABSENT_CELL;
	}
}

static struct cell extra_cell(const struct extra *extra, const struct rt_meter *meter, int id)
{
	uint64_t raw;

	if (extra->class >= 0)
		return sum_cell(rt_class_sum(meter, (enum rt_class)extra->class));
	/* The rates of a bond's legs add up, and their gauges do not. */
	if (id >= 0 && !rt_same(meter->port->counters[id].name, extra->base))
		return extra->gauge ? ABSENT_CELL :
				      sum_cell(rt_counter_sum(meter, extra->base, id));
	if (!extra->gauge)
		return rate_cell(meter, id, false);
	if (rt_meter_gauge(meter, id, &raw))
		return cell_of_raw(&meter->port->counters[id], raw);
	return id < 0 && meter->port->role[RT_UNREAD] < 0 ? ABSENT_CELL : UNKNOWN_CELL;
}

static struct eval_input fill_row(struct rates *rates, struct rated_port *rated, uint64_t wall_ns,
				  const char *unknown_reason)
{
	const struct rt_meter *meter = &rated->meter;
	struct cell *cells = rates->cells;

	cells_of_port(cells, meter->port, wall_ns);
	rates_fill(cells, meter);
	for (size_t i = 0; i < rates->n_extras; i++)
		cells[RATE_COLUMNS + i] = extra_cell(&rates->extras[i], meter, rated->extra_ids[i]);
	return (struct eval_input){ cells,	    meter,     rated->term_ids, rates->port_counts,
				    unknown_reason, rated->key };
}

static void take_sample(struct rates *rates, struct rated_port *rated,
			const struct rt_sample *sample)
{
	struct eval_input eval_input;

	rt_meter_update(&rated->meter, sample);
	eval_input = fill_row(rates, rated, sample->wall_ns,
			      sample->late || rt_meter_silent(&rated->meter) ?
				      "the device did not answer" :
				      NULL);
	if (sample->late ? sample->tick : rated->meter.samples > 1)
		rows_put(&rates->rows, &eval_input);
	else if (!sample->late)
		conditions_note_losses(&rates->rows.conditions, &eval_input);
}

static void end_port(struct rates *rates, struct rated_port *rated, enum rt_end end,
		     uint64_t wall_ns)
{
	struct eval_input eval_input = fill_row(rates, rated, wall_ns, NULL);

	rt_meter_end(&rated->meter, end);
	/* If the stream goes on without the port, then its fields are unknown too. */
	if (end == RT_END_VANISHED || end == RT_END_DROPPED)
		eval_input =
			fill_row(rates, rated, wall_ns,
				 end == RT_END_VANISHED ? "the port has gone" :
							  "the port was not followed throughout");
	if (end == RT_END_VANISHED)
		rows_put(&rates->rows, &eval_input);
	else
		conditions_note_losses(&rates->rows.conditions, &eval_input);
}

static void bind_port(struct rates *rates, struct rated_port *rated, const struct rt_port *port)
{
	rated->term_ids = conditions_bind(&rates->rows.conditions, port);
	rated->extra_ids = xcalloc(rates->n_extras, sizeof(*rated->extra_ids));
	for (size_t i = 0; i < rates->n_extras; i++)
		rated->extra_ids[i] = rt_port_find_any_leg(port, rates->extras[i].base);
	rated->key = ++rates->ports_added;
}

static void close_tick(struct rates *rates)
{
	struct rated_port *rated;

	rates->port_counts = (struct port_counts){ 0 };
	rt_port_table_for_each(rated, &rates->ports)
		port_counts_add(&rates->port_counts, &rated->meter);
	conditions_test(&rates->rows.conditions,
			&(struct eval_input){ .port_counts = rates->port_counts }, SCOPE_HOST,
			own_host_name());
}

void rates_take(struct rates *rates, const struct rt_item *item)
{
	struct rated_port *rated = port_entry(&rates->ports, item);
	const struct rt_sample *sample = &item->sample;

	if (rt_likely(item->type == RT_ITEM_SAMPLE && rated)) {
		take_sample(rates, rated, sample);
	} else if (item->type == RT_ITEM_ADDED && rated) {
		bind_port(rates, rated, item->port);
	} else if (item->type == RT_ITEM_REMOVED && rated) {
		end_port(rates, rated, item->end, sample->wall_ns);
	} else if (item->type == RT_ITEM_TICK && !rates->hosts &&
		   (rates->rows.conditions.n_gates || rates->rows.conditions.n_filters)) {
		close_tick(rates);
	}
}

void rates_finish(struct rates *rates)
{
	struct rated_port *rated;

	rt_port_table_for_each(rated, &rates->ports)
		end_port(rates, rated, RT_END_WHOLE, 0);
}

int rates_close(struct rates *rates, int status)
{
	status = rows_close(&rates->rows, status);
	rt_port_table_free(&rates->ports);
	free(rates->available_counters.counters);
	free(rates->extras);
	free(rates->columns);
	free(rates->cells);
	return status;
}
