/* The physical quality of one link over a window, from a comparison of two snapshots. */
#pragma once

#include "libcore/analysis/compare.h"
#include "libcore/counter/sum.h"

#define RT_MAX_LANES 8

/* How sure a figure is. */
enum rt_certainty {
	RT_NOT_COUNTED, /* the link has no such counter */
	RT_IN_DOUBT,	/* it has, but that was not followed over the window */
	RT_AT_LEAST,	/* likewise, but it was seen to rise by `value` */
	RT_AT_MOST,	/* no event was seen, and `value` is the bound that the window supports */
	RT_MEASURED,
};

struct rt_figure {
	enum rt_certainty certainty;
	double value;
};

struct rt_link_quality {
	uint64_t window_ns;
	struct rt_figure rate_gbps;
	struct rt_figure raw_ber, effective_ber; /* before and after error correction */
	struct rt_figure least_ber;		 /* that the window can tell from none */
	struct rt_figure corrected_bits, symbol_errors, crc_errors;
	struct rt_figure fec_corrected_blocks, fec_uncorrectable_blocks;
	struct rt_figure lane_errors[RT_MAX_LANES];
	struct rt_figure temperature, module_temperature;
	struct rt_figure rx_power_min, rx_power_max, tx_power_min, tx_power_max;
	struct rt_figure pcie_stalls, pcie_signal_errors, pcie_aer_errors;
};

/* `leg` is a netdev of a bond, or NULL for a port that has one link. */
void rt_link_quality(struct rt_link_quality *quality, const struct rt_comparison *comparison,
		     const char *leg);
/* The id of the leg's counter of that name, or RT_NO_COUNTER. */
int rt_leg_counter(const struct rt_port *port, const char *leg, const char *name);
/* The rise of counter `id`, which may be RT_NO_COUNTER. */
struct rt_figure rt_rise_of(const struct rt_comparison *comparison, int id);
