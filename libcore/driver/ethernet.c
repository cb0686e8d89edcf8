/* The ethtool statistics of the other Ethernet drivers that carry RDMA, such as mlx4_en and ice. */
#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_ethernet = {
	.classes = {
		{ RT_CLASS_CONGESTION, "rx_pause|tx_pause|link_xoff_rx*|link_xoff_tx*|"
		  "rx_priority_*_xoff.nic|tx_priority_*_xoff.nic", RT_ETHTOOL },
	},
};
