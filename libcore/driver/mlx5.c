/* bnxt_re has taken over some of these names. */
#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_mlx5 = {
	.classes = {
		{ RT_CLASS_TRAFFIC, "rx_write_requests|rx_read_requests|rx_atomic_requests|"
		  "rx_dct_connect|out_of_buffer", .bits = 32 },
		{ RT_CLASS_TRAFFIC, "rdma_tx_*|rdma_rx_*" },
		{ RT_CLASS_RETRANSMITS, "local_ack_timeout_err|packet_seq_err|implied_nak_seq_err|"
		  "out_of_sequence|duplicate_request|rnr_nak_retry_err|roce_adp_retrans",
		  .bits = 32 },
		{ RT_CLASS_RETRANSMITS, "roce_adp_retrans_to",
		  .parent = "roce_adp_retrans", .bits = 32 },
		{ RT_CLASS_APP_ERRORS, "req_cqe_error|resp_cqe_error", .bits = 32 },
		{ RT_CLASS_APP_ERRORS, "req_cqe_flush_error|req_remote_access_errors|"
		  "req_remote_invalid_request|req_transport_retries_exceeded|"
		  "req_rnr_retries_exceeded", .parent = "req_cqe_error", .bits = 32 },
		{ RT_CLASS_APP_ERRORS, "resp_cqe_flush_error|resp_remote_access_errors|"
		  "resp_local_length_error", .parent = "resp_cqe_error", .bits = 32 },
		{ RT_CLASS_ERRORS, "rx_icrc_encapsulated", .parent = "port_rcv_errors" },
		{ RT_CLASS_CONGESTION, "np_ecn_marked_roce_packets|rp_cnp_handled|rp_cnp_ignored" },
		{ RT_CLASS_CONGESTION, "np_cnp_sent|np_cnp_pkts",
		  .parent = "np_ecn_marked_roce_packets" },
		{ RT_CLASS_CONGESTION, "roce_slow_restart", .bits = 32 },
		{ RT_CLASS_CONGESTION, "roce_slow_restart_cnps|roce_slow_restart_trans",
		  .parent = "roce_slow_restart", .bits = 32 },
		{ RT_CLASS_OTHER, "cc_rx_ce_pkts|cc_rx_cnp_pkts|cc_tx_cnp_pkts" },
	},
	/* Another network namespace sees no counters/, and perhaps no optional counters. */
	.mappings[0] = { .rank = 140, .required = { "out_of_buffer" }, .narrow = true,
		.totals = { { "rdma_tx_bytes" }, { "rdma_rx_bytes" }, { "rdma_tx_packets" },
			    { "rdma_rx_packets" }, { "out_of_buffer" } } },
};
