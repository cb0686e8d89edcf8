#include "cmd/top/model.h"

#include <stdio.h>

#include "cmd/stream/port_entry.h"
#include "libcore/counter/catalogue.h"
#include "libcore/counter/sum.h"

static void free_port(struct shown_port *shown)
{
	rt_meter_free(&shown->meter);
	free(shown->port.counters);
	free(shown->now.rates);
	free(shown->now.saturated);
	free(shown);
}

/* What is on the screen stays until the next step. */
static void inherit(struct shown_port *shown, const struct shown_port *old)
{
	struct figures now = old->now;

	now.rates = shown->now.rates;
	now.saturated = shown->now.saturated;
	shown->now = now;
	memcpy(shown->history, old->history, sizeof(shown->history));
}

/* It takes the place of a port of the same name that has gone. */
static struct shown_port *add_port(struct model *model, struct rt_port *port)
{
	struct shown_port *shown = xcalloc(1, sizeof(*shown));
	size_t at = 0;

	*shown = (struct shown_port){
		*port, port, .now = { { UNKNOWN_RATE, UNKNOWN_RATE }, UNKNOWN_RATE, UNKNOWN_RATE }
	};
	shown->port.counters = memcpy(xcalloc(port->n_counters, sizeof(*port->counters)),
				      port->counters, port->n_counters * sizeof(*port->counters));
	shown->now.rates = xcalloc(port->n_counters, sizeof(*shown->now.rates));
	shown->now.saturated = xcalloc(port->n_counters, sizeof(*shown->now.saturated));
	die_on_oom(rt_meter_init(&shown->meter, &shown->port));
	for (size_t i = 0; i < HISTORY; i++)
		shown->history[i] = UNKNOWN_RATE;
	while (at < model->count &&
	       (model->ports[at]->source || rt_port_compare(&model->ports[at]->port, port)))
		at++;
	if (at < model->count) {
		inherit(shown, model->ports[at]);
		free_port(model->ports[at]);
	} else {
		XGROW(model->ports, model->count);
		XGROW(model->listed, model->count);
		model->count++;
	}
	model->ports[at] = shown;
	model->n_listed = 0;
	return shown;
}

void model_take(struct model *model, const struct rt_item *item)
{
	struct shown_port **entry = port_entry(&model->live, item), *shown = entry ? *entry : NULL;

	if (entry && item->type == RT_ITEM_ADDED) {
		*entry = add_port(model, item->port);
	} else if (shown && item->type == RT_ITEM_RENAMED) {
		RT_COPY(shown->port.device, item->port->device);
	} else if (shown && item->type == RT_ITEM_REMOVED) {
		shown->source = NULL;
		shown->vanished = item->end == RT_END_VANISHED;
	} else if (shown && item->type == RT_ITEM_SAMPLE) {
		rt_meter_update(&shown->meter, &item->sample);
		model->wall_ns = item->sample.wall_ns;
		for (int side = 0; side < 2; side++) {
			const struct rt_delta *delta =
				rt_meter_delta(&shown->meter, shown->port.role[RT_TX_BYTES + side]);

			if (delta && rt_delta_has_rate(delta)) {
				shown->bytes[side].value += delta->value;
				shown->bytes[side].dt_ns += delta->dt_ns;
			}
		}
	}
}

static double class_rate(const struct rt_meter *meter, enum rt_class class)
{
	struct rt_sum sum = rt_class_sum(meter, class);

	return sum.dt_ns && (sum.exact || sum.least) ? sum.per_sec : UNKNOWN_RATE;
}

static void step_port(struct shown_port *shown)
{
	uint64_t recent[RT_MAX_COUNTERS / 64] = { 0 }, level;
	struct rt_meter meter = shown->meter;
	struct figures *now = &shown->now;

	/* Most counters are read once a second, and a delta stands until the next is due. */
	meter.fresh = recent;
	for (size_t id = 0; id < shown->port.n_counters; id++) {
		const struct rt_reading *reading = &meter.readings[id];
		bool stands =
			!shown->vanished &&
			reading->stamp + rt_max_age_ns(&shown->port.counters[id]) >= meter.now;

		if (stands)
			rt_bits_set(recent, id);
		now->saturated[id] = reading->delta.status == RT_STATUS_SATURATED;
		now->rates[id] = stands && rt_delta_has_rate(&reading->delta) &&
						 !rt_is_level(&shown->port.counters[id]) ?
					 rt_delta_per_sec(&reading->delta) :
					 UNKNOWN_RATE;
	}
	now->errors = class_rate(&meter, RT_CLASS_ERRORS);
	now->congestion = class_rate(&meter, RT_CLASS_CONGESTION);
	if (now->errors > 0)
		now->errors_ns = meter.now;
	if (now->congestion > 0)
		now->congestion_ns = meter.now;
	now->state = shown->vanished				   ? "GONE" :
		     rt_meter_level(&meter, RT_LINK_STATE, &level) ? rt_state_name(level) :
								     NULL;
	now->link_gbps = rt_meter_level(&meter, RT_LINK_RATE, &level) ? (double)level / 1000 : 0;
	if (now->link_gbps > 0)
		now->last_link_gbps = now->link_gbps;
	for (int side = 0; side < 2; side++) {
		now->gbps[side] = shown->bytes[side].dt_ns ? rt_delta_gbps(&shown->bytes[side]) :
							     UNKNOWN_RATE;
		shown->bytes[side] = (struct rt_delta){ 0 };
	}
	memmove(shown->history, shown->history + 1, (HISTORY - 1) * sizeof(*shown->history));
	shown->history[HISTORY - 1] = MAX(now->gbps[0], now->gbps[1]);
}

void model_step(struct model *model)
{
	for (size_t i = 0; i < model->count; i++) {
		struct shown_port *shown = model->ports[i];

		if (shown->source || shown->vanished || shown->bytes[0].dt_ns)
			step_port(shown);
	}
}

static double sort_value(const struct shown_port *shown, enum sort_key key)
{
	const double values[SORT_KEYS] = { 0, shown->now.gbps[0], shown->now.gbps[1],
					   shown->now.errors, shown->now.congestion };

	return values[key];
}

static int compare(const void *a, const void *b, void *key)
{
	const struct shown_port *x = *(struct shown_port *const *)a,
				*y = *(struct shown_port *const *)b;
	double lead = sort_value(y, *(enum sort_key *)key) - sort_value(x, *(enum sort_key *)key);

	return lead != 0 ? (lead > 0) - (lead < 0) : rt_port_compare(&x->port, &y->port);
}

void model_list(struct model *model)
{
	model->n_listed = 0;
	for (size_t i = 0; i < model->count; i++) {
		const struct rt_port *port = &model->ports[i]->port;
		char name[RT_NAME_MAX + 32];

		snprintf(name, sizeof(name), "%s/%u %s", port->device, port->number, port->netdev);
		if (strstr(name, model->filter))
			model->listed[model->n_listed++] = model->ports[i];
	}
	if (model->n_listed)
		qsort_r(model->listed, model->n_listed, sizeof(*model->listed), compare,
			&model->sort);
}

void model_clear(struct model *model)
{
	while (model->count)
		free_port(model->ports[--model->count]);
	free(model->ports);
	free(model->listed);
	rt_port_table_free(&model->live);
	model->ports = model->listed = NULL;
	model->n_listed = 0;
}
