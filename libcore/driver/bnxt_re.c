#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_bnxt_re = {
	.classes = {
		{ RT_CLASS_TRAFFIC, "tx_roce_only_*|rx_roce_only_*|rx_roce_discards|"
		  "rx_out_of_buffer" },
		{ RT_CLASS_RETRANSMITS, "to_retransmits|seq_err_naks_rcvd|rnr_naks_rcvd|"
		  "missing_resp|dup_req|oos_drop_count" },
		{ RT_CLASS_ERRORS, "tx_roce_errors|rx_roce_errors|tx_roce_discards|res_*_pci_err" },
		{ RT_CLASS_APP_ERRORS, "unrecoverable_err|recoverable_errors" },
		{ RT_CLASS_APP_ERRORS, "max_retry_exceeded|bad_resp_err|mem_mgmt_op_err|"
		  "local_*_err|remote_*_err|res_*", .parent = "unrecoverable_err" },
		{ RT_CLASS_CONGESTION, "rx_ecn_marked_pkts|rx_cnp_pkts" },
		{ RT_CLASS_CONGESTION, "tx_cnp_pkts", .parent = "rx_ecn_marked_pkts" },
	},
	.mappings[0] = { .rank = 20, .required = { "tx_bytes", "rx_roce_discards" },
		.refresh_ms = 1000,
		.totals = { { "tx_bytes" }, { "rx_bytes" }, { "tx_pkts" }, { "rx_pkts" },
			    { "rx_roce_discards" } } },
};
