#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_erdma = {
	.classes = {
		{ RT_CLASS_TRAFFIC, "*x_bytes_cnt|*x_packets_cnt|rx_*_drop_cnt|hw_rx_*_drop_cnt" },
		{ RT_CLASS_CONGESTION, "*tx_bps_limit_drop_cnt|*tx_pps_limit_drop_cnt" },
		{ RT_CLASS_ERRORS, "*tx_disable_drop_cnt" },
	},
	.mappings[0] = { .rank = 60, .required = { "tx_bytes_cnt" },
		.totals = { { "tx_bytes_cnt" }, { "rx_bytes_cnt" }, { "tx_packets_cnt" },
			    { "rx_packets_cnt" }, { "rx_disable_drop_cnt", "rx_bps_limit_drop_cnt",
						    "rx_pps_limit_drop_cnt" } } },
	.mappings[1] = { .rank = 70, .required = { "hw_tx_bytes_cnt" },
		.totals = { { "hw_tx_bytes_cnt" }, { "hw_rx_bytes_cnt" }, { "hw_tx_packets_cnt" },
			    { "hw_rx_packets_cnt" },
			    { "hw_rx_disable_drop_cnt", "hw_rx_bps_limit_drop_cnt",
			      "hw_rx_pps_limit_drop_cnt" } } },
};
