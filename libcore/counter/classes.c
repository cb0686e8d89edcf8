#include "libcore/counter/classes.h"

#define ERRORS RT_CLASS_ERRORS
#define APP RT_CLASS_APP_ERRORS
#define RESEND RT_CLASS_RETRANSMITS
#define CONGESTION RT_CLASS_CONGESTION
#define TRAFFIC RT_CLASS_TRAFFIC

/* clang-format off */
const struct rt_class_entry rt_class_entries[] = {
	/* Ours */
	{ TRAFFIC, 64, NULL, "tx_bytes|rx_bytes|tx_packets|rx_packets|rx_drops" },
	{ RT_CLASS_LINK, 64, NULL,
	  "link_state|link_rate_mbps|link_phys_state|link_lid|carrier_down_count" },

	/* counters/ and counters_ext/ */
	{ ERRORS, 64, NULL,
	  "symbol_error|link_error_recovery|link_downed|port_rcv_errors|port_xmit_discards|"
	  "port_rcv_remote_physical_errors|port_rcv_switch_relay_errors|port_rcv_discards|"
	  "local_link_integrity_errors|excessive_buffer_overrun_errors" },
	{ CONGESTION, 64, NULL, "port_xmit_wait" },
	{ TRAFFIC, 64, NULL,
	  "port_*_data|port_*_packets|port_*_64|unicast_*_packets|multicast_*_packets" },
	{ RT_CLASS_OTHER, 64, NULL, "VL15_dropped|port_*_constraint_errors" },

	/* Gauges and settings */
	{ RT_CLASS_GAUGE, 64, NULL,
	  "lifespan|active_*|watermark_*|db_fifo_register|current_rate|num_qps_congested" },

	/* mlx5, and the names that bnxt_re has taken over */
	{ TRAFFIC, 32, NULL,
	  "rx_write_requests|rx_read_requests|rx_atomic_requests|rx_dct_connect|out_of_buffer" },
	{ TRAFFIC, 64, NULL, "rdma_tx_*|rdma_rx_*" },
	{ RESEND, 32, NULL,
	  "local_ack_timeout_err|packet_seq_err|implied_nak_seq_err|out_of_sequence|"
	  "duplicate_request|rnr_nak_retry_err|roce_adp_retrans" },
	{ RESEND, 32, "roce_adp_retrans", "roce_adp_retrans_to" },
	{ APP, 32, NULL, "req_cqe_error|resp_cqe_error" },
	{ APP, 32, "req_cqe_error",
	  "req_cqe_flush_error|req_remote_access_errors|req_remote_invalid_request|"
	  "req_transport_retries_exceeded|req_rnr_retries_exceeded" },
	{ APP, 32, "resp_cqe_error",
	  "resp_cqe_flush_error|resp_remote_access_errors|resp_local_length_error" },
	{ ERRORS, 64, "port_rcv_errors", "rx_icrc_encapsulated" },
	{ CONGESTION, 64, NULL, "np_ecn_marked_roce_packets|rp_cnp_handled|rp_cnp_ignored" },
	{ CONGESTION, 64, "np_ecn_marked_roce_packets", "np_cnp_sent|np_cnp_pkts" },
	{ CONGESTION, 32, NULL, "roce_slow_restart" },
	{ CONGESTION, 32, "roce_slow_restart", "roce_slow_restart_cnps|roce_slow_restart_trans" },
	{ RT_CLASS_OTHER, 64, NULL, "cc_rx_ce_pkts|cc_rx_cnp_pkts|cc_tx_cnp_pkts" },

	/* ethtool */
	{ CONGESTION, 64, NULL, "rx_pause_ctrl_phy|tx_pause_ctrl_phy|rx_pause|tx_pause" },
	{ CONGESTION, 64, "rx_pause_ctrl_phy", "rx_prio*_pause|rx_global_pause" },
	{ CONGESTION, 64, "tx_pause_ctrl_phy", "tx_prio*_pause|tx_global_pause" },
	{ CONGESTION, 64, NULL,
	  "rx_pause_frames|tx_pause_frames|link_xoff_rx*|link_xoff_tx*|"
	  "rx_priority_*_xoff.nic|tx_priority_*_xoff.nic|rx_pfc_frames|tx_pfc_frames" },
	{ CONGESTION, 64, "rx_pfc_frames", "rx_pfc_ena_frames_pri*" },
	{ CONGESTION, 64, "tx_pfc_frames", "tx_pfc_ena_frames_pri*" },
	{ RT_CLASS_OTHER, 64, NULL,
	  "*_pause_duration|*_pause_transition|tx_pause_storm_*|rx_discards_phy|"
	  "rx_prio*_discards|rx_prio*_discard|rx_prio*_marked" },

	/* mlx4 */
	{ RESEND, 32, NULL, "*q_num_oos|*q_num_rnr|rq_num_dup|sq_num_to" },
	{ APP, 32, NULL, "sq_num_*|rq_num_*|num_cqovf" },

	/* efa */
	{ TRAFFIC, 64, NULL,
	  "tx_pkts|rx_pkts|send_bytes|send_wrs|recv_bytes|recv_wrs|rdma_*_wrs|rdma_*_bytes" },
	{ RESEND, 64, NULL, "retrans_pkts" },
	{ RESEND, 64, "retrans_pkts", "retrans_timeout_events" },
	{ APP, 64, NULL,
	  "rdma_*_wr_err|unresponsive_remote_events|alloc_*_err|create_*_err|reg_mr_err|mmap_err" },
	{ ERRORS, 64, NULL, "no_completion_cmds" },
	{ CONGESTION, 64, NULL, "impaired_remote_conn_events" },
	{ RT_CLASS_OTHER, 64, NULL, "retrans_bytes|cmds_err" },

	/* irdma and cxgb4 */
	{ RESEND, 64, NULL,
	  "*RetransSegs|RNR sent|RNR received|Nak Sequence Error|Nak Sequence Error Implied|"
	  "Rcvd Out of order packets" },
	{ RESEND, 64, "RetransSegs", "RTO" },
	{ ERRORS, 64, NULL, "*InOptErrors|*InProtoErrors|rxVlanErrors|ip*InTruncatedPkts|CRC errors" },
	{ APP, 64, NULL, "ip*OutRsts|ip*OutNoRoutes" },
	{ CONGESTION, 64, NULL, "RxECNMrkd|cnpHandled|cnpIgnored" },
	{ CONGESTION, 64, "RxECNMrkd", "cnpSent" },
	{ TRAFFIC, 64, NULL, "ip*Octets|ip*Pkts|ip*Segs|ip*InDiscards" },

	/* bnxt_re */
	{ TRAFFIC, 64, NULL, "tx_roce_only_*|rx_roce_only_*|rx_roce_discards|rx_out_of_buffer" },
	{ RESEND, 64, NULL,
	  "to_retransmits|seq_err_naks_rcvd|rnr_naks_rcvd|missing_resp|dup_req|oos_drop_count" },
	{ ERRORS, 64, NULL, "tx_roce_errors|rx_roce_errors|tx_roce_discards|res_*_pci_err" },
	{ APP, 64, NULL, "unrecoverable_err|recoverable_errors" },
	{ APP, 64, "unrecoverable_err",
	  "max_retry_exceeded|bad_resp_err|mem_mgmt_op_err|local_*_err|remote_*_err|res_*" },
	{ CONGESTION, 64, NULL, "rx_ecn_marked_pkts|rx_cnp_pkts" },
	{ CONGESTION, 64, "rx_ecn_marked_pkts", "tx_cnp_pkts" },

	/* erdma */
	{ TRAFFIC, 64, NULL, "*x_bytes_cnt|*x_packets_cnt|rx_*_drop_cnt|hw_rx_*_drop_cnt" },
	{ CONGESTION, 64, NULL, "*tx_bps_limit_drop_cnt|*tx_pps_limit_drop_cnt" },
	{ ERRORS, 64, NULL, "*tx_disable_drop_cnt" },

	/* hns */
	{ ERRORS, 64, NULL, "tx_err_pkt|rx_err_pkt" },
	{ APP, 64, NULL, "trp_get_*_err_pkt" },
	{ CONGESTION, 64, NULL, "tx_cnp_pkt|rx_cnp_pkt|ecn_doorbell" },
	{ TRAFFIC, 64, NULL, "tx_pkt|rx_pkt|*_rc_pkt|*_uc_pkt|*_ud_pkt|*_xrc_pkt" },

	/* rxe */
	{ TRAFFIC, 64, NULL, "sent_pkts|rcvd_pkts|sent_bytes|rcvd_bytes|rdma_sends|rdma_recvs" },
	{ RESEND, 64, NULL, "completer_retry_err|out_of_seq_request|rcvd_rnr_err|send_rnr_err" },
	{ RESEND, 64, "completer_retry_err", "rcvd_seq_err" },
	{ APP, 64, NULL, "retry_exceeded_err|retry_rnr_exceeded_err" },
	{ ERRORS, 64, NULL, "send_err" },
	{ RT_CLASS_OTHER, 64, NULL, "ack_deferred" },

	/* hfi1 */
	{ TRAFFIC, 64, NULL, "TxWords|RxWords|TxPkt|RxPkt|PktDrop" },
	{ RESEND, 64, NULL, "RcResend|SeqNak|RnrNak" },
	{ RESEND, 64, "RcResend", "RcTimeOut|RcSeqNak" },
	{ CONGESTION, 64, "port_xmit_wait", "TxWait" },

	/* mana */
	{ RESEND, 64, NULL,
	  "requester_timeout|requester_*_nak|responder_rnr_nak|responder_oos|responder_dup_request" },
	{ RESEND, 64, "responder_dup_request", "dup_rx_requests" },
	{ APP, 64, NULL,
	  "requester_*retries_exceeded|nak_*|responder_*_error|requestor_local_prot_error" },
	{ ERRORS, 64, NULL, "general_hw_error" },
	{ CONGESTION, 64, NULL, "received_cnps|received_ecns" },
	{ CONGESTION, 64, "received_ecns", "sent_cnps" },
	{ CONGESTION, 64, "received_cnps", "received_cnp_count" },

	/* ionic */
	{ TRAFFIC, 64, NULL, "tx_rdma_ucast_*|rx_rdma_ucast_*|tx_rdma_mcast_*|rx_rdma_mcast_*|"
	  "resp_rx_outof_buf" },
	{ RESEND, 64, NULL, "tx_rdma_retx_pkts|resp_rx_outouf_seq" },
	{ RESEND, 64, "tx_rdma_retx_pkts", "tx_rdma_ack_timeout|req_rx_pkt_seq_err" },
	{ APP, 64, NULL, "req_tx_retry_excd_err" },
	{ ERRORS, 64, NULL, "rx_rdma_mtu_discard_pkts" },
	{ CONGESTION, 64, NULL, "rx_rdma_ecn_pkts|rx_rdma_cnp_pkts" },
	{ CONGESTION, 64, "rx_rdma_ecn_pkts", "tx_rdma_cnp_pkts" },
	{ 0 },
};
/* clang-format on */
