/* Our own names, the standard counters of counters/ and counters_ext/, and gauges. */
#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_common = {
	.classes = {
		{ RT_CLASS_TRAFFIC, "tx_bytes|rx_bytes|tx_packets|rx_packets|rx_drops" },
		{ RT_CLASS_LINK, "link_state|link_rate_mbps|link_phys_state|link_lid|"
		  "carrier_down_count" },
		{ RT_CLASS_ERRORS, "symbol_error|link_error_recovery|link_downed|"
		  "port_rcv_remote_physical_errors|port_rcv_switch_relay_errors|"
		  "port_rcv_discards|local_link_integrity_errors|excessive_buffer_overrun_errors" },
		/* bnxt_re fills these two with the low bits of counters of its own. */
		{ RT_CLASS_ERRORS, "port_rcv_errors",
		  .parents = { "rx_roce_errors", "rx_roce_drops" } },
		{ RT_CLASS_ERRORS, "port_xmit_discards", .parents = { "tx_roce_discards" } },
		{ RT_CLASS_APP_ERRORS, "port_*_constraint_errors" },
		{ RT_CLASS_CONGESTION, "port_xmit_wait" },
		{ RT_CLASS_TRAFFIC, "port_*_data|port_*_packets|port_*_64|unicast_*_packets|"
		  "multicast_*_packets" },
		{ RT_CLASS_QUALITY, "VL15_dropped" },
		{ RT_CLASS_GAUGE, "lifespan|active_*|watermark_*|db_fifo_register|current_rate|"
		  "num_qps_congested" },

		{ RT_CLASS_ERRORS, "netdev_rx_crc_errors|netdev_rx_frame_errors|pcie_aer_nonfatal|"
		  "pcie_aer_fatal",
		  .in_format_2 = true },
		{ RT_CLASS_ERRORS, "fec_uncorrectable_blocks",
		  .parents = { "rx_pcs_symbol_err_phy", "rx_pcs_symbol_err" }, .in_format_2 = true },
		{ RT_CLASS_QUALITY, "fec_corrected_blocks|fec_corrected_bits|fec_bin_*|"
		  "pcie_aer_correctable", .in_format_2 = true },
		{ RT_CLASS_GAUGE, "temperature_celsius|module_temperature_celsius|"
		  "rx_power_dbm_lane*|tx_power_dbm_lane*", .kind = RT_KIND_REAL },
		{ RT_CLASS_GAUGE, "uncounted_processes", .in_format_2 = true },
		{ RT_CLASS_INFO, "type|link_layer|driver|firmware|board_id|hca_type|pci|parent_pci|"
		  "vfs_elsewhere|links|netdev_state|gids|pkeys|down_reason", .kind = RT_KIND_TEXT },
		{ RT_CLASS_INFO, "pcie_gts|pcie_gts_max", .kind = RT_KIND_REAL },
		{ RT_CLASS_INFO, "numa_node|pcie_width|pcie_width_max|links_down|netdev_mtu|mtu|"
		  "sm_lid|lanes" },
	},
	.mappings[0] = { .rank = 120, .source = "pma_traffic", .words = true,
		.totals = { { "port_xmit_data" }, { "port_rcv_data" }, { "port_xmit_packets" },
			    { "port_rcv_packets" }, { "out_of_buffer" } } },
	.mappings[1] = { .rank = 130, .source = "counters_ext", .words = true,
		.required = { "port_xmit_data_64" },
		.totals = { { "port_xmit_data_64" }, { "port_rcv_data_64" },
			    { "port_xmit_packets_64" }, { "port_rcv_packets_64" },
			    { "out_of_buffer" } } },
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

const struct rt_pma_field *rt_pma_field(const char *name)
{
	for (size_t i = 0; i < RT_COUNT(pma_fields); i++)
		if (rt_same(pma_fields[i].name, name))
			return &pma_fields[i];
	return NULL;
}
