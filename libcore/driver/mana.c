#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_mana = {
	.classes = {
		{ RT_CLASS_RETRANSMITS, "requester_timeout|requester_*_nak|responder_rnr_nak|"
		  "responder_oos|responder_dup_request" },
		{ RT_CLASS_RETRANSMITS, "dup_rx_requests", .parents = { "responder_dup_request" } },
		{ RT_CLASS_APP_ERRORS, "requester_*retries_exceeded|nak_*|responder_*_error|"
		  "requestor_local_prot_error" },
		{ RT_CLASS_ERRORS, "general_hw_error" },
		{ RT_CLASS_CONGESTION, "received_cnps|received_ecns" },
		{ RT_CLASS_CONGESTION, "sent_cnps", .parents = { "received_ecns" } },
		{ RT_CLASS_CONGESTION, "received_cnp_count", .parents = { "received_cnps" } },
	},
	.mappings[0] = { .rank = 40, .required = { "tx_bytes" },
		.totals = { { "tx_bytes" }, { "rx_bytes" }, { "tx_packets" }, { "rx_packets" },
			    { "rx_drops" } } },
};
