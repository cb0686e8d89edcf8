/* Which native counters make up the five totals, driver by driver. docs/drivers.md explains. */
#include "libcore/counter/catalogue.h"

/* clang-format off */
const struct rt_mapping rt_mappings[] = {
	/* Ahead of PMA, where this driver counts flits. */
	{ "hfi1", RT_SOURCE_HW, { "TxWords" },
	  { { "TxWords" }, { "RxWords" }, { "TxPkt" }, { "RxPkt" }, { "PktDrop" } }, 4, 0 },
	{ "bnxt_re", RT_SOURCE_HW, { "tx_bytes", "rx_roce_discards" },
	  { { "tx_bytes" }, { "rx_bytes" }, { "tx_pkts" }, { "rx_pkts" }, { "rx_roce_discards" } },
	  1, 1000 },
	{ "efa", RT_SOURCE_HW, { "tx_bytes", "tx_pkts" },
	  { { "tx_bytes" }, { "rx_bytes" }, { "tx_pkts" }, { "rx_pkts" }, { "rx_drops" } }, 1, 0 },
	{ "mana", RT_SOURCE_HW, { "tx_bytes" },
	  { { "tx_bytes" }, { "rx_bytes" }, { "tx_packets" }, { "rx_packets" }, { "rx_drops" } },
	  1, 0 },
	{ "irdma", RT_SOURCE_HW, { "ip4OutOctets" },
	  { { "ip4OutOctets", "ip6OutOctets" }, { "ip4InOctets", "ip6InOctets" },
	    { "ip4OutPkts", "ip6OutPkts" }, { "ip4InPkts", "ip6InPkts" },
	    { "ip4InDiscards", "ip6InDiscards" } }, 1, 0 },
	{ "erdma", RT_SOURCE_HW, { "tx_bytes_cnt" },
	  { { "tx_bytes_cnt" }, { "rx_bytes_cnt" }, { "tx_packets_cnt" }, { "rx_packets_cnt" },
	    { "rx_disable_drop_cnt", "rx_bps_limit_drop_cnt", "rx_pps_limit_drop_cnt" } }, 1, 0 },
	{ "erdma", RT_SOURCE_HW, { "hw_tx_bytes_cnt" },
	  { { "hw_tx_bytes_cnt" }, { "hw_rx_bytes_cnt" },
	    { "hw_tx_packets_cnt" }, { "hw_rx_packets_cnt" },
	    { "hw_rx_disable_drop_cnt", "hw_rx_bps_limit_drop_cnt", "hw_rx_pps_limit_drop_cnt" } },
	  1, 0 },
	{ "ionic", RT_SOURCE_HW, { "tx_rdma_ucast_bytes" },
	  { { "tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes" },
	    { "rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes" },
	    { "tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts" },
	    { "rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts" }, { "resp_rx_outof_buf" } }, 1, 0 },
	{ "rxe", RT_SOURCE_HW, { "sent_pkts" },
	  { { "sent_bytes" }, { "rcvd_bytes" }, { "sent_pkts" }, { "rcvd_pkts" }, { 0 } }, 1, 0 },
	{ "hns", RT_SOURCE_HW, { "tx_pkt" },
	  { { 0 }, { 0 }, { "tx_pkt" }, { "rx_pkt" }, { 0 } }, 1, 0 },
	{ "cxgb4", RT_SOURCE_DEVICE, { "ip4OutSegs" },
	  { { 0 }, { 0 }, { "ip4OutSegs", "ip6OutSegs" }, { "ip4InSegs", "ip6InSegs" }, { 0 } },
	  1, 0 },
	{ "pma", RT_SOURCE_PMA_WIDE, { 0 },
	  { { "port_xmit_data" }, { "port_rcv_data" }, { "port_xmit_packets" },
	    { "port_rcv_packets" }, { "out_of_buffer" } }, 4, 0 },
	{ "counters_ext", RT_SOURCE_EXT, { "port_xmit_data_64" },
	  { { "port_xmit_data_64" }, { "port_rcv_data_64" }, { "port_xmit_packets_64" },
	    { "port_rcv_packets_64" }, { "out_of_buffer" } }, 4, 0 },
	/* mlx5 seen from another network namespace, with or without its optional counters. */
	{ "mlx5", RT_SOURCE_HW, { "out_of_buffer" },
	  { { "rdma_tx_bytes" }, { "rdma_rx_bytes" }, { "rdma_tx_packets" }, { "rdma_rx_packets" },
	    { "out_of_buffer" } }, 1, 0 },
	{ 0 },
};

static const struct rt_pma_field pma_fields[] = {
	{ "symbol_error",                     32,   0, 16 },
	{ "link_error_recovery",              48,   0,  8 },
	{ "link_downed",                      56,   0,  8 },
	{ "port_rcv_errors",                  64,   0, 16 },
	{ "port_rcv_remote_physical_errors",  80,   0, 16 },
	{ "port_rcv_switch_relay_errors",     96,   0, 16 },
	{ "port_xmit_discards",              112,   0, 16 },
	{ "port_xmit_constraint_errors",     128,   0,  8 },
	{ "port_rcv_constraint_errors",      136,   0,  8 },
	{ "local_link_integrity_errors",     152,   0,  4 },
	{ "excessive_buffer_overrun_errors", 156,   0,  4 },
	{ "VL15_dropped",                    176,   0, 16 },
	{ "port_xmit_data",                  192,  64, 32 },
	{ "port_rcv_data",                   224, 128, 32 },
	{ "port_xmit_packets",               256, 192, 32 },
	{ "port_rcv_packets",                288, 256, 32 },
	{ "port_xmit_wait",                  320,   0, 32 },
	{ "unicast_xmit_packets",              0, 320, 64 },
	{ "unicast_rcv_packets",               0, 384, 64 },
	{ "multicast_xmit_packets",            0, 448, 64 },
	{ "multicast_rcv_packets",             0, 512, 64 },
};
/* clang-format on */

const struct rt_pma_field *rt_pma_field(const char *name)
{
	for (size_t i = 0; i < RT_COUNT(pma_fields); i++)
		if (rt_same(pma_fields[i].name, name))
			return &pma_fields[i];
	return NULL;
}
