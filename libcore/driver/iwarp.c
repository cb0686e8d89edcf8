/* irdma and cxgb4, which both take their names from the MIBs of IP and TCP. */
#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_iwarp = {
	.classes = {
		{ RT_CLASS_RETRANSMITS, "*RetransSegs|RNR sent|RNR received|Nak Sequence Error|"
		  "Nak Sequence Error Implied|Rcvd Out of order packets" },
		{ RT_CLASS_RETRANSMITS, "RTO", .parents = { "RetransSegs" } },
		{ RT_CLASS_ERRORS, "*InOptErrors|*InProtoErrors|rxVlanErrors|ip*InTruncatedPkts|"
		  "CRC errors" },
		{ RT_CLASS_APP_ERRORS, "ip*OutRsts|ip*OutNoRoutes" },
		{ RT_CLASS_CONGESTION, "RxECNMrkd|cnpHandled|cnpIgnored" },
		{ RT_CLASS_CONGESTION, "cnpSent", .parents = { "RxECNMrkd" } },
		{ RT_CLASS_TRAFFIC, "ip*Octets|ip*Pkts|ip*Segs|ip*InDiscards" },
	},
	.mappings[0] = { .rank = 50, .required = { "ip4OutOctets" },
		.totals = { { "ip4OutOctets", "ip6OutOctets" }, { "ip4InOctets", "ip6InOctets" },
			    { "ip4OutPkts", "ip6OutPkts" }, { "ip4InPkts", "ip6InPkts" },
			    { "ip4InDiscards", "ip6InDiscards" } } },
	.mappings[1] = { .rank = 110, .source = "device_counters", .required = { "ip4OutSegs" },
		.totals = { [RT_TX_PACKETS] = { "ip4OutSegs", "ip6OutSegs" },
			    [RT_RX_PACKETS] = { "ip4InSegs", "ip6InSegs" } } },
};
