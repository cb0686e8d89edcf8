#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_rxe = {
	.classes = {
		{ RT_CLASS_TRAFFIC, "sent_pkts|rcvd_pkts|sent_bytes|rcvd_bytes|rdma_sends|"
		  "rdma_recvs" },
		{ RT_CLASS_RETRANSMITS, "completer_retry_err|out_of_seq_request|rcvd_rnr_err|"
		  "send_rnr_err" },
		{ RT_CLASS_RETRANSMITS, "rcvd_seq_err", .parents = { "completer_retry_err" } },
		{ RT_CLASS_APP_ERRORS, "retry_exceeded_err|retry_rnr_exceeded_err" },
		{ RT_CLASS_ERRORS, "send_err" },
		{ RT_CLASS_OTHER, "ack_deferred" },
	},
	.mappings[0] = { .rank = 90, .required = { "sent_pkts" },
		.totals = { { "sent_bytes" }, { "rcvd_bytes" }, { "sent_pkts" }, { "rcvd_pkts" } } },
};
