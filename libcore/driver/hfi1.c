#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_hfi1 = {
	.classes = {
		{ RT_CLASS_TRAFFIC, "TxWords|RxWords|TxPkt|RxPkt|PktDrop" },
		{ RT_CLASS_RETRANSMITS, "RcResend|SeqNak|RnrNak" },
		{ RT_CLASS_RETRANSMITS, "RcTimeOut|RcSeqNak", .parents = { "RcResend" } },
		{ RT_CLASS_CONGESTION, "TxWait", .parents = { "port_xmit_wait" } },
	},
	/* This ranks ahead of counters/, where hfi1 counts flits. */
	.mappings[0] = { .rank = 10, .required = { "TxWords" }, .words = true,
		.totals = { { "TxWords" }, { "RxWords" }, { "TxPkt" }, { "RxPkt" }, { "PktDrop" } } },
};
