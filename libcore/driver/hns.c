#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_hns = {
	.classes = {
		{ RT_CLASS_ERRORS, "tx_err_pkt|rx_err_pkt" },
		{ RT_CLASS_APP_ERRORS, "trp_get_*_err_pkt" },
		{ RT_CLASS_CONGESTION, "tx_cnp_pkt|rx_cnp_pkt|ecn_doorbell" },
		{ RT_CLASS_TRAFFIC, "tx_pkt|rx_pkt|*_rc_pkt|*_uc_pkt|*_ud_pkt|*_xrc_pkt" },
	},
	.mappings[0] = { .rank = 100, .required = { "tx_pkt" },
		.totals = { [RT_TX_PACKETS] = { "tx_pkt" }, [RT_RX_PACKETS] = { "rx_pkt" } } },
};
