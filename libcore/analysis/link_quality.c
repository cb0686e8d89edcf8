#include "libcore/analysis/link_quality.h"

#include <stdio.h>

#include "libcore/util/name_list.h"

/* No event in N trials shows, at 95% confidence, a rate below 3/N. */
#define EVENTS_AT_95_PCT 3

struct link {
	const struct rt_comparison *comparison;
	const char *leg;
};

int rt_leg_counter(const struct rt_port *port, const char *leg, const char *name)
{
	char full[2 * RT_NAME_MAX];

	return rt_port_find(port, rt_name_of_leg(leg, name, full, sizeof(full)));
}

static const struct rt_entry *known_entry(const struct rt_comparison *comparison, int id, int side)
{
	const struct rt_entry *entry = id < 0 ? NULL : comparison->entries[id][side];

	return entry && entry->known ? entry : NULL;
}

struct rt_figure rt_rise_of(const struct rt_comparison *comparison, int id)
{
	const struct rt_delta *delta = rt_meter_delta(&comparison->meter, id);
	bool whole = comparison->answered && comparison->port.role[RT_UNREAD] < 0;

	if (delta && rt_delta_exact(delta))
		return (struct rt_figure){ RT_MEASURED, (double)delta->value };
	if (delta && delta->value)
		return (struct rt_figure){ RT_AT_LEAST, (double)delta->value };
	if (whole && !known_entry(comparison, id, 0) && !known_entry(comparison, id, 1))
		return (struct rt_figure){ RT_NOT_COUNTED };
	return (struct rt_figure){ RT_IN_DOUBT };
}

/* Each driver has a name of its own for a thing. This finds the first of `names` that has a value.
 */
static int find(const struct link *link, const char *names)
{
	char name[RT_NAME_MAX];

	while (rt_list_next(&names, name, sizeof(name))) {
		int id = rt_leg_counter(&link->comparison->port, link->leg, name);

		if (known_entry(link->comparison, id, 0) || known_entry(link->comparison, id, 1))
			return id;
	}
	return RT_NO_COUNTER;
}

static struct rt_figure rise(const struct link *link, const char *names)
{
	return rt_rise_of(link->comparison, find(link, names));
}

static struct rt_figure plus(struct rt_figure a, struct rt_figure b)
{
	if (!a.certainty || !b.certainty)
		return a.certainty ? a : b;
	a = (struct rt_figure){ MIN(a.certainty, b.certainty), a.value + b.value };
	return a.certainty == RT_IN_DOUBT && a.value > 0 ?
		       (struct rt_figure){ RT_AT_LEAST, a.value } :
		       a;
}

/* The latest value. */
static struct rt_figure level(const struct link *link, const char *name)
{
	const struct rt_comparison *comparison = link->comparison;
	int id = rt_leg_counter(&comparison->port, link->leg, name);
	const struct rt_entry *entry = known_entry(comparison, id, 1);

	if (!entry)
		return (struct rt_figure){ comparison->answered ? RT_NOT_COUNTED : RT_IN_DOUBT };
	return (struct rt_figure){ RT_MEASURED, comparison->port.counters[id].kind == RT_KIND_REAL ?
							rt_real_of(entry->raw) :
							(double)entry->raw };
}

static void find_power(const struct link *link, const char *side, struct rt_figure *least,
		       struct rt_figure *most)
{
	for (int lane = 0; lane < RT_MAX_LANES; lane++) {
		char name[RT_NAME_MAX];
		struct rt_figure power;

		snprintf(name, sizeof(name), "%s_power_dbm_lane%d", side, lane);
		power = level(link, name);
		if (power.certainty > least->certainty)
			*least = *most = power;
		if (power.certainty != RT_MEASURED)
			continue;
		least->value = MIN(least->value, power.value);
		most->value = MAX(most->value, power.value);
	}
}

/* A link receives at its full rate even when idle, so its bits are its rate times the time. */
static struct rt_figure bits_received(const struct link *link, int errors)
{
	const struct rt_comparison *comparison = link->comparison;
	const struct rt_delta *window = rt_meter_delta(&comparison->meter, errors);
	struct rt_figure counted = rise(link, "rx_bits"), mbps = level(link, "link_rate_mbps");
	struct rt_figure flaps = rise(link, "carrier_down_count,link_downed");
	struct rt_figure new_rates = rise(link, "link_rate_mbps");

	if (counted.certainty == RT_MEASURED && counted.value > 0)
		return counted;
	if (!mbps.certainty && !new_rates.certainty)
		return mbps;
	if (!window || !window->dt_ns || new_rates.certainty != RT_MEASURED ||
	    new_rates.value > 0 || flaps.certainty == RT_IN_DOUBT || flaps.value > 0 ||
	    !(mbps.value > 0))
		return (struct rt_figure){ RT_IN_DOUBT };
	return (struct rt_figure){ RT_MEASURED, mbps.value * (double)window->dt_ns / 1000 };
}

static struct rt_figure error_rate(struct rt_figure errors, struct rt_figure bits)
{
	if (errors.certainty <= RT_IN_DOUBT || bits.certainty != RT_MEASURED)
		return (struct rt_figure){ MIN(errors.certainty, bits.certainty) };
	if (errors.value > 0)
		return (struct rt_figure){ errors.certainty, errors.value / bits.value };
	return (struct rt_figure){ RT_AT_MOST, EVENTS_AT_95_PCT / bits.value };
}

static bool is_infiniband(const struct rt_comparison *comparison)
{
	return rt_same(comparison->port.link_layer, "InfiniBand");
}

static void find_error_rates(struct rt_link_quality *quality, const struct link *link)
{
	/* Ethernet has a symbol_error too, which does not count its link's errors. */
	int symbols = find(link, "rx_pcs_symbol_err_phy,rx_pcs_symbol_err");
	int corrected = find(link, "rx_corrected_bits_phy,rx_corrected_bits,fec_corrected_bits");
	struct rt_figure bits;

	if (symbols < 0 && is_infiniband(link->comparison))
		symbols = find(link, "symbol_error");
	quality->symbol_errors = rt_rise_of(link->comparison, symbols);
	quality->corrected_bits = rt_rise_of(link->comparison, corrected);
	bits = bits_received(link, symbols < 0 ? corrected : symbols);
	quality->effective_ber = error_rate(quality->symbol_errors, bits);
	quality->raw_ber =
		quality->corrected_bits.certainty ?
			error_rate(plus(quality->corrected_bits, quality->symbol_errors), bits) :
			quality->corrected_bits;
	if (bits.certainty == RT_MEASURED)
		quality->least_ber =
			(struct rt_figure){ RT_MEASURED, EVENTS_AT_95_PCT / bits.value };
}

void rt_link_quality(struct rt_link_quality *quality, const struct rt_comparison *comparison,
		     const char *leg)
{
	const struct link link = { comparison, leg }, card = { comparison, NULL };
	const struct rt_delta *state =
		rt_meter_delta(&comparison->meter, comparison->port.role[RT_LINK_STATE]);

	*quality = (struct rt_link_quality){
		.window_ns = state ? state->dt_ns : 0,
		.rate_gbps = level(&link, "link_rate_mbps"),
		.crc_errors = rise(&link, "rx_crc_errors_phy,rx_fcs_err_frames,frames_rx_bad_fcs,"
					  "netdev_rx_crc_errors"),
		.fec_corrected_blocks = rise(&link, "fec_corrected_blocks,rx_fec_corrected_blocks"),
		.fec_uncorrectable_blocks =
			rise(&link, "fec_uncorrectable_blocks,rx_fec_uncorrectable_blocks"),
		.temperature = level(&card, "temperature_celsius"),
		.module_temperature = level(&link, "module_temperature_celsius"),
		.pcie_stalls = plus(rise(&card, "outbound_pci_stalled_rd_events"),
				    rise(&card, "outbound_pci_stalled_wr_events")),
		.pcie_signal_errors = plus(rise(&card, "rx_pci_signal_integrity"),
					   rise(&card, "tx_pci_signal_integrity")),
		.pcie_aer_errors =
			plus(rise(&card, "pcie_aer_correctable"),
			     plus(rise(&card, "pcie_aer_nonfatal"), rise(&card, "pcie_aer_fatal"))),
	};
	quality->rate_gbps.value /= 1000;
	if (is_infiniband(comparison))
		quality->crc_errors = rise(&link, "port_rcv_errors");
	for (int lane = 0; lane < RT_MAX_LANES; lane++) {
		char name[RT_NAME_MAX];

		snprintf(name, sizeof(name), "rx_err_lane_%d_phy", lane);
		quality->lane_errors[lane] = rise(&link, name);
	}
	find_power(&link, "rx", &quality->rx_power_min, &quality->rx_power_max);
	find_power(&link, "tx", &quality->tx_power_min, &quality->tx_power_max);
	find_error_rates(quality, &link);
}
