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
		  .parents = { "roce_adp_retrans" }, .bits = 32 },
		{ RT_CLASS_APP_ERRORS, "req_cqe_error|resp_cqe_error", .bits = 32 },
		{ RT_CLASS_APP_ERRORS, "req_cqe_flush_error|req_remote_access_errors|"
		  "req_remote_invalid_request|req_transport_retries_exceeded|"
		  "req_rnr_retries_exceeded", .parents = { "req_cqe_error" }, .bits = 32 },
		{ RT_CLASS_APP_ERRORS, "resp_cqe_flush_error|resp_remote_access_errors|"
		  "resp_local_length_error", .parents = { "resp_cqe_error" }, .bits = 32 },
		{ RT_CLASS_ERRORS, "rx_icrc_encapsulated", .parents = { "port_rcv_errors" } },
		{ RT_CLASS_CONGESTION, "np_ecn_marked_roce_packets|rp_cnp_handled|rp_cnp_ignored" },
		{ RT_CLASS_CONGESTION, "np_cnp_sent",
		  .parents = { "np_ecn_marked_roce_packets" } },
		{ RT_CLASS_CONGESTION, "roce_slow_restart", .bits = 32 },
		{ RT_CLASS_CONGESTION, "roce_slow_restart_cnps|roce_slow_restart_trans",
		  .parents = { "roce_slow_restart" }, .bits = 32 },
		{ RT_CLASS_OTHER, "cc_rx_ce_pkts|cc_rx_cnp_pkts|cc_tx_cnp_pkts" },

		{ RT_CLASS_CONGESTION, "rx_pause_ctrl_phy|tx_pause_ctrl_phy", RT_ETHTOOL },
		{ RT_CLASS_CONGESTION, "rx_prio*_pause|rx_global_pause",
		  .parents = { "rx_pause_ctrl_phy" }, RT_ETHTOOL },
		{ RT_CLASS_CONGESTION, "tx_prio*_pause|tx_global_pause",
		  .parents = { "tx_pause_ctrl_phy" }, RT_ETHTOOL },
		{ RT_CLASS_ERRORS, "rx_discards_phy|tx_pause_storm_error_events", RT_ETHTOOL },
		{ RT_CLASS_ERRORS, "rx_prio*_discards", .parents = { "rx_discards_phy" },
		  RT_ETHTOOL },
		{ RT_CLASS_ERRORS, "rx_prio*_buf_discard|rx_prio*_cong_discard",
		  .parents = { "rx_prio*_discards", "rx_discards_phy" }, RT_ETHTOOL },
		/* Firmware may copy an Ethernet fault into counters/, so the two are not added. */
		{ RT_CLASS_ERRORS, "rx_crc_errors_phy", .parents = { "port_rcv_errors" },
		  RT_NEW_ETHTOOL },
		{ RT_CLASS_ERRORS, "rx_symbol_err_phy",
		  .parents = { "rx_crc_errors_phy", "port_rcv_errors" }, RT_NEW_ETHTOOL },
		{ RT_CLASS_ERRORS, "rx_pcs_symbol_err_phy", .parents = { "symbol_error" },
		  RT_NEW_ETHTOOL },
		{ RT_CLASS_ERRORS, "tx_discards_phy", .parents = { "port_xmit_discards" },
		  RT_NEW_ETHTOOL },
		{ RT_CLASS_ERRORS, "link_down_events_phy", .parents = { "link_downed" },
		  RT_NEW_ETHTOOL },
		{ RT_CLASS_ERRORS, "tx_errors_phy|rx_pci_signal_integrity|tx_pci_signal_integrity|"
		  "module_bus_stuck|module_high_temp|module_bad_shorted", RT_NEW_ETHTOOL },
		{ RT_CLASS_QUALITY, "rx_prio*_pause_duration|tx_prio*_pause_duration|"
		  "rx_global_pause_duration|tx_global_pause_duration|rx_prio*_pause_transition|"
		  "rx_global_pause_transition|tx_pause_storm_warning_events|rx_prio*_marked",
		  RT_ETHTOOL },
		{ RT_CLASS_QUALITY, "rx_corrected_bits_phy|rx_err_lane_*_phy|module_unplug|"
		  "outbound_pci_stalled_rd_events|outbound_pci_stalled_wr_events|"
		  "outbound_pci_buffer_overflow", RT_NEW_ETHTOOL },
		{ RT_CLASS_GAUGE, "outbound_pci_stalled_rd|outbound_pci_stalled_wr",
		  RT_NEW_ETHTOOL },
	},
	/* Another network namespace sees no counters/, and perhaps no optional counters. */
	.mappings[0] = { .rank = 140, .required = { "out_of_buffer" }, .narrow = true,
		.totals = { { "rdma_tx_bytes" }, { "rdma_rx_bytes" }, { "rdma_tx_packets" },
			    { "rdma_rx_packets" }, { "out_of_buffer" } } },
};
