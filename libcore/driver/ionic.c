#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_ionic = {
	.classes = {
		{ RT_CLASS_TRAFFIC, "tx_rdma_ucast_*|rx_rdma_ucast_*|tx_rdma_mcast_*|"
		  "rx_rdma_mcast_*|resp_rx_outof_buf" },
		{ RT_CLASS_RETRANSMITS, "tx_rdma_retx_pkts|resp_rx_outouf_seq|resp_rx_dup_request|"
		  "req_rx_dup_response|req_rx_rnr_retry_err|resp_tx_rnr_retry_err|"
		  "tx_rdma_ccl_cts_retx_pkts|resp_rx_ccl_cts_outouf_seq" },
		{ RT_CLASS_RETRANSMITS, "tx_rdma_ack_timeout|req_rx_pkt_seq_err|"
		  "req_rx_impl_nak_seq_err", .parents = { "tx_rdma_retx_pkts" } },
		{ RT_CLASS_RETRANSMITS, "resp_tx_pkt_seq_err", .parents = { "resp_rx_outouf_seq" } },
		{ RT_CLASS_RETRANSMITS, "tx_rdma_ccl_cts_ack_timeout",
		  .parents = { "tx_rdma_ccl_cts_retx_pkts" } },
		{ RT_CLASS_APP_ERRORS, "req_rx_cqe_err|resp_rx_cqe_err" },
		{ RT_CLASS_APP_ERRORS, "req_rx_cqe_flush|req_rx_rmt_*_err|req_rx_oper_err|"
		  "req_rx_inval_pkts|req_tx_loc_*_err|req_tx_mem_mgmt_err|req_tx_retry_excd_err",
		  .parents = { "req_rx_cqe_err" } },
		{ RT_CLASS_APP_ERRORS, "resp_rx_cqe_flush|resp_rx_loc_*_err|resp_rx_inval_request|"
		  "resp_rx_outof_atomic|resp_tx_rmt_*_err|resp_tx_loc_sgl_inv_err|"
		  "resp_rx_s0_table_err", .parents = { "resp_rx_cqe_err" } },
		{ RT_CLASS_ERRORS, "rx_rdma_mtu_discard_pkts" },
		{ RT_CLASS_CONGESTION, "rx_rdma_ecn_pkts|rx_rdma_cnp_pkts" },
		{ RT_CLASS_CONGESTION, "tx_rdma_cnp_pkts", .parents = { "rx_rdma_ecn_pkts" } },

		{ RT_CLASS_CONGESTION, "frames_rx_pause|frames_tx_pause|frames_rx_pripause|"
		  "frames_tx_pripause", RT_ETHTOOL },
		{ RT_CLASS_ERRORS, "frames_rx_bad_all|frames_rx_dropped|frames_tx_bad",
		  RT_NEW_ETHTOOL },
		{ RT_CLASS_ERRORS, "frames_rx_bad_fcs|frames_rx_bad_length|frames_rx_undersized|"
		  "frames_rx_oversized|frames_rx_fragments|frames_rx_jabber|frames_rx_too_long|"
		  "frames_rx_stomped_crc", .parents = { "frames_rx_bad_all" }, RT_NEW_ETHTOOL },
		{ RT_CLASS_ERRORS, "frames_tx_truncated", .parents = { "frames_tx_bad" },
		  RT_NEW_ETHTOOL },
		{ RT_CLASS_QUALITY, "rx_pripause_*_1us_count|tx_pripause_*_1us_count|"
		  "rx_pause_1us_count", RT_ETHTOOL },
		/* These concern the netdev's own traffic, and not RDMA. */
		{ RT_CLASS_QUALITY, "rx_csum_error|hw_tx_dropped|hw_rx_dropped|hw_rx_over_errors|"
		  "hw_rx_missed_errors|hw_tx_aborted_errors", RT_NEW_ETHTOOL },
	},
	.mappings[0] = { .rank = 80, .required = { "tx_rdma_ucast_bytes" },
		.totals = { { "tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes" },
			    { "rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes" },
			    { "tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts" },
			    { "rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts" }, { "resp_rx_outof_buf" } } },
};
