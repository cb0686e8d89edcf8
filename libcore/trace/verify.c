#include "libcore/trace/verify.h"

#include "libcore/util/thread.h"

#define QUERY_TIMEOUT_NS RT_SEC
#define GSI_QPN 1
#define GSI_TYPE 1
/* Each port has a queue pair of that number, so the kernel files it under the port's too. */
#define GSI_ID(port) ((port) << 24 | GSI_QPN)

struct qp_query {
	struct rt_thread thread;
	uint32_t dev_index, port;
};

static int take_name(const struct nlmsghdr *reply, void *name)
{
	struct rt_attrs attrs;
	const char *text;

	rt_attrs_of_message(&attrs, reply);
	text = rt_attr_text(attrs.of[RDMA_NLDEV_ATTR_DEV_NAME]);
	if (text)
		rt_copy(name, RT_NAME_MAX, text);
	return text ? 0 : -ENOMSG;
}

/* The summary of a device's resources is the one request that never reaches its driver. */
static int check_device(volatile struct trace_witness *witness, struct rt_netlink *netlink,
			uint32_t dev_index)
{
	char name[RT_NAME_MAX] = "";
	struct trace_witness seen;
	int err;

	*witness = (struct trace_witness){ 0 };
	mnl_attr_put_u32(rt_netlink_begin(netlink, RDMA_NLDEV_CMD_RES_GET, 0),
			 RDMA_NLDEV_ATTR_DEV_INDEX, dev_index);
	err = rt_netlink_run(netlink, take_name, name);
	seen = *witness;
	if (err || !seen.device)
		return err ? err : -ENOMSG;
	if (seen.index != dev_index || strncmp(seen.name, name, sizeof(seen.name)) != 0)
		return -EPROTO;
	return 0;
}

/* The reply is of no interest: the probe runs once the kernel has found the queue pair. */
static void ask_for_qp(struct rt_thread *thread)
{
	const struct qp_query *query = rt_container_of(thread, struct qp_query, thread);
	struct rt_netlink *netlink;
	struct nlmsghdr *request;
	char name[RT_NAME_MAX];

	if (rt_netlink_open(&netlink))
		return;
	request = rt_netlink_begin(netlink, RDMA_NLDEV_CMD_RES_QP_GET, 0);
	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, query->dev_index);
	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, query->port);
	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_RES_LQPN, GSI_ID(query->port));
	rt_netlink_run(netlink, take_name, name);
	rt_netlink_close(netlink);
}

/* Follows check_device(). Returns -EAGAIN if the port lacks the queue pair, as on EFA and iWARP. */
static int check_qp(volatile struct trace_witness *witness, uint32_t dev_index, uint32_t port,
		    const struct rt_tracer_config *config)
{
	struct qp_query *query = malloc(sizeof(*query));
	struct trace_witness seen;
	bool stuck;
	int err;

	if (!query)
		return -ENOMEM;
	*query = (struct qp_query){ .dev_index = dev_index, .port = port };
	err = rt_thread_start(&query->thread, ask_for_qp);
	/* The kernel goes on to ask the card, which may be hung. */
	stuck = !err && rt_thread_join(&query->thread, rt_now() + QUERY_TIMEOUT_NS);
	if (!stuck)
		free(query);
	else if (config->on_stuck)
		config->on_stuck();
	seen = *witness; /* NOLINT(*.Malloc): a stuck thread keeps its query */
	if (err)
		return err;
	if (!seen.qp_seen)
		return stuck ? -ETIMEDOUT : -EAGAIN;
	if (seen.qp_device != seen.device || seen.qp_id != GSI_ID(port) || seen.qpn != GSI_QPN ||
	    seen.port != port || seen.qp_type != GSI_TYPE)
		return -EPROTO;
	return 0;
}

static int check_ports(volatile struct trace_witness *witness, struct rt_host *host,
		       const struct rt_tracer_config *config)
{
	int result = -ENODEV, qp_result = -EAGAIN;
	struct rt_port_addrs all;

	rt_host_refresh(host);
	rt_scan(&host->root, &all);
	for (size_t i = 0; i < all.count && result != -EPROTO; i++) {
		const struct rt_port_addr *addr = &all.addrs[i];
		int64_t index = rt_host_index(host, addr->device.name, NULL);
		int err;

		if (index < 0 || !rt_selects(&config->selection, addr))
			continue;
		err = check_device(witness, host->netlink, (uint32_t)index);
		if (!err && qp_result == -EAGAIN)
			qp_result = check_qp(witness, (uint32_t)index, addr->number, config);
		/* A device may have just left, so any one that agrees is enough. */
		if (result || err == -EPROTO)
			result = err;
	}
	free(all.addrs);
	return result || qp_result == -EAGAIN ? result : qp_result;
}

int rt_layout_verify(const struct bpf_object *object, volatile struct trace_witness *witness,
		     struct rt_host *host, const struct rt_tracer_config *config)
{
	struct bpf_link *links[2] = { NULL };
	struct rt_probe_scope scope;
	int err;

	rt_probe_enter(&scope);
	err = rt_kprobe_attach(&links[0], bpf_object__find_program_by_name(object, "found_device"),
			       "ib_device_get_by_index", RT_AT_RETURN);
	if (!err)
		err = rt_kprobe_attach(&links[1],
				       bpf_object__find_program_by_name(object, "found_qp"),
				       "ib_query_qp", RT_AT_ENTRY);
	rt_probe_leave(&scope);
	if (!err)
		err = check_ports(witness, host, config);
	rt_links_destroy(links, RT_COUNT(links));
	return err;
}
