#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_bnxt_re = {
	.classes = {
		{ RT_CLASS_TRAFFIC, "tx_roce_only_*|rx_roce_only_*|rx_roce_discards|"
		  "rx_out_of_buffer" },
		{ RT_CLASS_RETRANSMITS, "to_retransmits|seq_err_naks_rcvd|rnr_naks_rcvd|"
		  "missing_resp|dup_req|oos_drop_count" },
		{ RT_CLASS_ERRORS, "tx_roce_errors|rx_roce_errors|rx_roce_drops|tx_roce_discards|"
		  "res_*_pci_err" },
		{ RT_CLASS_APP_ERRORS, "unrecoverable_err|recoverable_errors" },
		{ RT_CLASS_APP_ERRORS, "max_retry_exceeded|bad_resp_err|mem_mgmt_op_err|"
		  "local_*_err|remote_*_err|res_*", .parents = { "unrecoverable_err" } },
		{ RT_CLASS_CONGESTION, "rx_ecn_marked_pkts|rx_cnp_pkts" },
		{ RT_CLASS_CONGESTION, "tx_cnp_pkts", .parents = { "rx_ecn_marked_pkts" } },
		{ RT_CLASS_CONGESTION, "np_cnp_pkts", .parents = { "np_ecn_marked_roce_packets" } },

		{ RT_CLASS_CONGESTION, "rx_pause_frames|tx_pause_frames|rx_pfc_frames|"
		  "tx_pfc_frames", RT_ETHTOOL },
		{ RT_CLASS_CONGESTION, "rx_pfc_ena_frames_pri*", .parents = { "rx_pfc_frames" },
		  RT_ETHTOOL },
		{ RT_CLASS_CONGESTION, "tx_pfc_ena_frames_pri*", .parents = { "tx_pfc_frames" },
		  RT_ETHTOOL },
		{ RT_CLASS_ERRORS, "continuous_pause_events", RT_ETHTOOL },
		{ RT_CLASS_ERRORS, "continuous_roce_pause_events",
		  .parents = { "continuous_pause_events" }, RT_ETHTOOL },
		{ RT_CLASS_ERRORS, "rx_pcs_symbol_err|link_down_events|rx_stat_discard",
		  RT_NEW_ETHTOOL },
		{ RT_CLASS_ERRORS, "rx_fcs_err_frames", .parents = { "netdev_rx_crc_errors" },
		  RT_NEW_ETHTOOL },
		{ RT_CLASS_ERRORS, "rx_fec_uncorrectable_blocks",
		  .parents = { "fec_uncorrectable_blocks", "rx_pcs_symbol_err" }, RT_NEW_ETHTOOL },
		{ RT_CLASS_ERRORS, "rx_discard_packets_cos*", .parents = { "rx_stat_discard" },
		  RT_NEW_ETHTOOL },
		{ RT_CLASS_QUALITY, "pfc_pri*_duration_us|pfc_pri*_transitions|resume_pause_events|"
		  "resume_roce_pause_events", RT_ETHTOOL },
		{ RT_CLASS_QUALITY, "rx_bits|rx_corrected_bits|rx_fec_corrected_blocks",
		  RT_NEW_ETHTOOL },
	},
	.mappings[0] = { .rank = 20, .required = { "tx_bytes", "rx_roce_discards" },
		.refresh_ms = 1000, .pma_wraps = true,
		.totals = { { "tx_bytes" }, { "rx_bytes" }, { "tx_pkts" }, { "rx_pkts" },
			    { "rx_roce_discards" } } },
};
