/* The ethtool statistics of the Ethernet drivers that carry RoCE. */
#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_ethernet = {
	.classes = {
		{ RT_CLASS_CONGESTION, "rx_pause_ctrl_phy|tx_pause_ctrl_phy|rx_pause|tx_pause" },
		{ RT_CLASS_CONGESTION, "rx_prio*_pause|rx_global_pause",
		  .parent = "rx_pause_ctrl_phy" },
		{ RT_CLASS_CONGESTION, "tx_prio*_pause|tx_global_pause",
		  .parent = "tx_pause_ctrl_phy" },
		{ RT_CLASS_CONGESTION, "rx_pause_frames|tx_pause_frames|link_xoff_rx*|"
		  "link_xoff_tx*|rx_priority_*_xoff.nic|tx_priority_*_xoff.nic|rx_pfc_frames|"
		  "tx_pfc_frames" },
		{ RT_CLASS_CONGESTION, "rx_pfc_ena_frames_pri*", .parent = "rx_pfc_frames" },
		{ RT_CLASS_CONGESTION, "tx_pfc_ena_frames_pri*", .parent = "tx_pfc_frames" },
		{ RT_CLASS_OTHER, "*_pause_duration|*_pause_transition|tx_pause_storm_*|"
		  "rx_discards_phy|rx_prio*_discards|rx_prio*_discard|rx_prio*_marked" },
	},
};
