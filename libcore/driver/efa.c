#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_efa = {
	.classes = {
		{ RT_CLASS_TRAFFIC, "tx_pkts|rx_pkts|send_bytes|send_wrs|recv_bytes|recv_wrs|"
		  "rdma_*_wrs|rdma_*_bytes" },
		{ RT_CLASS_RETRANSMITS, "retrans_pkts" },
		{ RT_CLASS_RETRANSMITS, "retrans_timeout_events", .parents = { "retrans_pkts" } },
		{ RT_CLASS_APP_ERRORS, "rdma_*_wr_err|unresponsive_remote_events|alloc_*_err|"
		  "create_*_err|reg_mr_err|get_dma_mr_err|mmap_err" },
		{ RT_CLASS_ERRORS, "no_completion_cmds" },
		{ RT_CLASS_CONGESTION, "impaired_remote_conn_events" },
		{ RT_CLASS_OTHER, "retrans_bytes|cmds_err" },
	},
	.mappings[0] = { .rank = 30, .required = { "tx_bytes", "tx_pkts" },
		.totals = { { "tx_bytes" }, { "rx_bytes" }, { "tx_pkts" }, { "rx_pkts" },
			    { "rx_drops" } } },
};
