#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_ionic = {
	.classes = {
		{ RT_CLASS_TRAFFIC, "tx_rdma_ucast_*|rx_rdma_ucast_*|tx_rdma_mcast_*|"
		  "rx_rdma_mcast_*|resp_rx_outof_buf" },
		{ RT_CLASS_RETRANSMITS, "tx_rdma_retx_pkts|resp_rx_outouf_seq" },
		{ RT_CLASS_RETRANSMITS, "tx_rdma_ack_timeout|req_rx_pkt_seq_err",
		  .parent = "tx_rdma_retx_pkts" },
		{ RT_CLASS_APP_ERRORS, "req_tx_retry_excd_err" },
		{ RT_CLASS_ERRORS, "rx_rdma_mtu_discard_pkts" },
		{ RT_CLASS_CONGESTION, "rx_rdma_ecn_pkts|rx_rdma_cnp_pkts" },
		{ RT_CLASS_CONGESTION, "tx_rdma_cnp_pkts", .parent = "rx_rdma_ecn_pkts" },
	},
	.mappings[0] = { .rank = 80, .required = { "tx_rdma_ucast_bytes" },
		.totals = { { "tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes" },
			    { "rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes" },
			    { "tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts" },
			    { "rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts" }, { "resp_rx_outof_buf" } } },
};
