// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Counters-only adapters, for what mlx5fw cannot be: other vendors' cards, cards with several ports
 * or 32-bit counters, and hundreds of ports. They register with the real RDMA core. Every read of a
 * file under counters/ is one slow firmware command that returns a whole block of counters. Traffic
 * is a known function of CLOCK_MONOTONIC, so a reader's rates can be checked exactly.
 *
 * Parameters that are masks have a bit for each of the first 64 devices.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_verbs.h>

#define MAX_DEVICES 256
#define PACKET_BYTES 4096
#define PMA_DATA_OFFSET 40
#define COMMANDS_PER_STATS_READ 3
#define MANY_COUNTERS 200

enum style {
	MLX5,
	VF,	   /* refuses the narrow block */
	SWITCHDEV, /* every port reports the function's own traffic */
	PMA32,	   /* traffic counters stop at 32 bits */
	EFA,	   /* hw_counters only, as are the next two */
	BNXT,	   /* they move once a second */
	HFI1,	   /* they do not fit in a netlink reply */
};

static const char *const style_names[] = {
	"mlx5", "vf", "switchdev", "pma32", "efa", "bnxt", "hfi1"
};

static uint devices = 2, ports = 1, command_us = 100, tx_gbps = 200, rx_gbps = 100;
static uint burst_us = 1000, period_us = 1000, errors, linger_us;
static uint n_styles;
static char *styles[MAX_DEVICES];
static ulong failing, hung, unplugged;
module_param(devices, uint, 0444);
module_param(ports, uint, 0444);
module_param_array(styles, charp, &n_styles, 0444); /* one a device; the last goes for the rest */
module_param(command_us, uint, 0644);		    /* how long one firmware command sleeps */
module_param(linger_us, uint, 0644);		    /* how late every seventh block is returned */
module_param(tx_gbps, uint, 0444);
module_param(rx_gbps, uint, 0444);
module_param(burst_us, uint, 0444); /* traffic flows for the first burst_us of each period_us */
module_param(period_us, uint, 0444);
module_param(errors, uint, 0644);   /* the value of symbol_error and of every other hw_counter */
module_param(failing, ulong, 0644); /* mask: commands fail */
module_param(hung, ulong, 0644);    /* mask: commands sleep, uninterruptibly, until it is cleared */
module_param(unplugged, ulong, 0644); /* mask: the link is down */

struct simhca {
	struct ib_device ib;
	enum style style;
	uint place;
	u64 epoch; /* when the traffic counters were last zero */
};

static struct simhca *adapters[MAX_DEVICES];
static atomic64_t commands;

static struct simhca *simhca(struct ib_device *ib)
{
	return container_of(ib, struct simhca, ib);
}

static bool in_mask(const ulong *mask, uint place)
{
	return place < BITS_PER_LONG && READ_ONCE(*mask) >> place & 1;
}

static int firmware_command(const struct simhca *adapter)
{
	atomic64_inc(&commands);
	if (command_us)
		usleep_range(command_us, command_us);
	while (in_mask(&hung, adapter->place))
		msleep(20);
	return in_mask(&failing, adapter->place) ? -EIO : 0;
}

static u64 busy_ns(u64 now)
{
	u64 period = period_us * 1000ULL, burst = min(burst_us, period_us) * 1000ULL;

	return now / period * burst + min(now % period, burst);
}

/* Port N has 1/N of the device's rate. */
static u64 bytes_so_far(const struct simhca *adapter, u32 port, u64 now, uint gbps)
{
	u64 busy = now > adapter->epoch ? busy_ns(now) - busy_ns(adapter->epoch) : 0;

	return busy * gbps / 8 / (adapter->style == SWITCHDEV ? 1 : port);
}

static void fill_narrow(struct ib_pma_portcounters *c, u64 tx, u64 rx)
{
	c->symbol_error_counter = cpu_to_be16(min_t(uint, errors, U16_MAX));
	c->port_xmit_data = cpu_to_be32(min_t(u64, tx / 4, U32_MAX));
	c->port_rcv_data = cpu_to_be32(min_t(u64, rx / 4, U32_MAX));
	c->port_xmit_packets = cpu_to_be32(min_t(u64, tx / PACKET_BYTES, U32_MAX));
	c->port_rcv_packets = cpu_to_be32(min_t(u64, rx / PACKET_BYTES, U32_MAX));
}

static void fill_wide(struct ib_pma_portcounters_ext *c, u64 tx, u64 rx)
{
	c->port_xmit_data = cpu_to_be64(tx / 4);
	c->port_rcv_data = cpu_to_be64(rx / 4);
	c->port_xmit_packets = c->port_unicast_xmit_packets = cpu_to_be64(tx / PACKET_BYTES);
	c->port_rcv_packets = c->port_unicast_rcv_packets = cpu_to_be64(rx / PACKET_BYTES);
}

/* The counter probe finds this function by its name, so mlx4_ib must not be loaded as well. */
static noinline int mlx4_ib_process_mad(struct ib_device *ib, int flags, u32 port,
					const struct ib_wc *wc, const struct ib_grh *grh,
					const struct ib_mad *in, struct ib_mad *out,
					size_t *out_size, u16 *out_pkey_index)
{
	const struct simhca *adapter = simhca(ib);
	bool wide = in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT;
	void *block = out->data + PMA_DATA_OFFSET;
	u64 now, tx, rx;

	if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO) {
		((struct ib_class_port_info *)block)->capability_mask =
			adapter->style == PMA32 ? 0 : IB_PMA_CLASS_CAP_EXT_WIDTH;
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	}
	if (firmware_command(adapter) || (adapter->style == VF && !wide))
		return IB_MAD_RESULT_FAILURE;
	now = ktime_get_ns();
	tx = bytes_so_far(adapter, port, now, tx_gbps);
	rx = bytes_so_far(adapter, port, now, rx_gbps);
	if (wide)
		fill_wide(block, tx, rx);
	else
		fill_narrow(block, tx, rx);
	if (linger_us && atomic64_read(&commands) % 7 == 0)
		usleep_range(linger_us, linger_us);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static const struct rdma_stat_desc mlx5_stats[] = {
	{ "rx_write_requests" },
	{ "rx_read_requests" },
	{ "rx_atomic_requests" },
	{ "out_of_buffer" },
	{ "out_of_sequence" },
	{ "duplicate_request" },
	{ "rnr_nak_retry_err" },
	{ "packet_seq_err" },
	{ "implied_nak_seq_err" },
	{ "local_ack_timeout_err" },
	{ "resp_local_length_error" },
	{ "resp_cqe_error" },
	{ "req_cqe_error" },
	{ "req_remote_invalid_request" },
	{ "req_remote_access_errors" },
	{ "resp_remote_access_errors" },
	{ "resp_cqe_flush_error" },
	{ "req_cqe_flush_error" },
	{ "roce_adp_retrans" },
	{ "rp_cnp_ignored" },
	{ "rp_cnp_handled" },
	{ "np_ecn_marked_roce_packets" },
	{ "np_cnp_sent" },
	{ "rx_icrc_encapsulated" },
};

/* These begin with the four traffic counters. */
static const struct rdma_stat_desc efa_stats[] = {
	{ "tx_bytes" }, { "rx_bytes" }, { "tx_pkts" }, { "rx_pkts" }, { "rx_drops" },
};
static const struct rdma_stat_desc bnxt_stats[] = {
	{ "tx_bytes" }, { "rx_bytes" },		{ "tx_pkts" },
	{ "rx_pkts" },	{ "rx_roce_discards" }, { "active_qps" },
};
static struct rdma_stat_desc hfi1_stats[MANY_COUNTERS] = {
	{ "TxWords" }, { "RxWords" }, { "TxPkt" }, { "RxPkt" }, { "PktDrop" },
};
static char hfi1_names[MANY_COUNTERS][24];

#define STATS(names) \
	rdma_alloc_hw_stats_struct(names, ARRAY_SIZE(names), RDMA_HW_STATS_DEFAULT_LIFESPAN)

static struct rdma_hw_stats *alloc_stats(struct ib_device *ib, u32 port)
{
	switch (simhca(ib)->style) {
	case EFA:
		return STATS(efa_stats);
	case BNXT:
		return STATS(bnxt_stats);
	case HFI1:
		return STATS(hfi1_stats);
	default:
		return STATS(mlx5_stats);
	}
}

static struct rdma_hw_stats *alloc_device_stats(struct ib_device *ib)
{
	return STATS(mlx5_stats);
}

static int get_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index)
{
	const struct simhca *adapter = simhca(ib);
	uint scale = adapter->style == HFI1 ? 4 : 1;
	u64 now, tx, rx;
	int i;

	for (i = 0; i < COMMANDS_PER_STATS_READ; i++)
		if (firmware_command(adapter))
			return -EIO;
	for (i = 0; i < stats->num_counters; i++)
		stats->value[i] = errors;
	if (adapter->style < EFA)
		return stats->num_counters;
	now = ktime_get_ns();
	if (adapter->style == BNXT)
		now -= now % NSEC_PER_SEC;
	tx = bytes_so_far(adapter, port, now, tx_gbps);
	rx = bytes_so_far(adapter, port, now, rx_gbps);
	stats->value[0] = tx / scale;
	stats->value[1] = rx / scale;
	stats->value[2] = tx / PACKET_BYTES;
	stats->value[3] = rx / PACKET_BYTES;
	return stats->num_counters;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	return 0;
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	bool up = !in_mask(&unplugged, simhca(ib)->place);

	if (firmware_command(simhca(ib)))
		return -EIO;
	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_POLLING;
	attr->active_width = up ? IB_WIDTH_4X : 0; /* which makes `rate` fail, as without a cable */
	attr->active_speed = IB_SPEED_NDR;
	attr->max_mtu = attr->active_mtu = IB_MTU_4096;
	attr->lid = 1 + ib->index;
	return 0;
}

static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_CAP_PROT_IB;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 port)
{
	return IB_LINK_LAYER_INFINIBAND;
}

static void get_fw_version(struct ib_device *ib, char *version)
{
	strscpy(version, "0.0.1", IB_FW_VERSION_NAME_MAX);
}

static ssize_t show_model(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "SIMHCA\n");
}

static DEVICE_ATTR(board_id, 0444, show_model, NULL);
static DEVICE_ATTR(hca_type, 0444, show_model, NULL);

static struct attribute *model_attrs[] = { &dev_attr_board_id.attr, &dev_attr_hca_type.attr, NULL };
static const struct attribute_group model_group = { .attrs = model_attrs };

static const struct ib_device_ops ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.device_group = &model_group,
	.get_dev_fw_str = get_fw_version,
	.alloc_hw_port_stats = alloc_stats,
	.get_hw_stats = get_stats,
	.get_link_layer = get_link_layer,
	.get_port_immutable = get_port_immutable,
	.query_device = query_device,
	.query_port = query_port,
};

static void remove_adapter(uint i)
{
	if (!adapters[i])
		return;
	ib_unregister_device(&adapters[i]->ib);
	ib_dealloc_device(&adapters[i]->ib);
	adapters[i] = NULL;
}

static int add_adapter(uint i, u64 epoch)
{
	const char *name = n_styles ? styles[min(i, n_styles - 1)] : "mlx5";
	int style = match_string(style_names, ARRAY_SIZE(style_names), name), err;
	struct simhca *adapter = style < 0 ? NULL : ib_alloc_device(simhca, ib);

	if (!adapter)
		return style < 0 ? style : -ENOMEM;
	adapter->style = style;
	adapter->place = i;
	adapter->epoch = epoch;
	adapter->ib.node_type = RDMA_NODE_IB_CA;
	adapter->ib.node_guid = cpu_to_be64(0x0200000000000001ULL + i);
	adapter->ib.phys_port_cnt = ports;
	ib_set_device_ops(&adapter->ib, &ops);
	if (style < EFA)
		adapter->ib.ops.process_mad = mlx4_ib_process_mad;
	if (style == SWITCHDEV)
		adapter->ib.ops.alloc_hw_device_stats = alloc_device_stats;
	err = ib_register_device(&adapter->ib, style < EFA ? "mlx5_%d" : "hw_%d", NULL);
	if (err)
		ib_dealloc_device(&adapter->ib);
	else
		adapters[i] = adapter;
	return err;
}

static int show_commands(char *buf, const struct kernel_param *kp)
{
	return sysfs_emit(buf, "%lld\n", atomic64_read(&commands));
}
module_param_call(commands, NULL, show_commands, NULL, 0444); /* firmware commands so far */

static int set_reset(const char *text, const struct kernel_param *kp)
{
	ulong mask;
	int err = kstrtoul(text, 0, &mask);
	uint i;

	for (i = 0; !err && i < devices; i++)
		if (adapters[i] && in_mask(&mask, i))
			adapters[i]->epoch = ktime_get_ns();
	return err;
}
module_param_call(reset, set_reset, NULL, NULL, 0200); /* mask: traffic counters start from 0 */

static int set_absent(const char *text, const struct kernel_param *kp)
{
	ulong mask;
	int err = kstrtoul(text, 0, &mask);
	uint i;

	for (i = 0; !err && i < devices; i++) {
		if (in_mask(&mask, i))
			remove_adapter(i);
		else if (!adapters[i])
			err = add_adapter(i, ktime_get_ns());
	}
	return err;
}
module_param_call(absent, set_absent, NULL, NULL, 0200); /* mask: removed; the others return */

static void remove_adapters(void)
{
	uint i;

	for (i = 0; i < MAX_DEVICES; i++)
		remove_adapter(i);
}

static int __init add_adapters(void)
{
	int err = devices > MAX_DEVICES || !period_us || !ports ? -EINVAL : 0;
	u64 now = ktime_get_ns();
	uint i;

	for (i = 0; i < MANY_COUNTERS; i++) {
		snprintf(hfi1_names[i], sizeof(hfi1_names[i]), "RcvHdrOvr%u,32", i);
		hfi1_stats[i].name = hfi1_stats[i].name ?: hfi1_names[i];
	}
	/* A while before the load, so that a source that lags has something to show. */
	for (i = 0; i < devices && !err; i++)
		err = add_adapter(i, now - min_t(u64, now, 2 * NSEC_PER_SEC));
	if (err)
		remove_adapters();
	return err;
}

module_init(add_adapters);
module_exit(remove_adapters);
MODULE_DESCRIPTION("Counters-only RDMA adapters for tests");
MODULE_LICENSE("Dual BSD/GPL");
