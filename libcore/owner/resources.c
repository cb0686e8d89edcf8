#include "libcore/owner/resources.h"

#include <stdio.h>
#include <unistd.h>

/* An entry that fits in no datagram makes the kernel repeat empty tables without end. */
#define MAX_EMPTY_REPLIES 64
/* RDMA_NLDEV_ATTR_DRIVER_DETAILS and _RES_SUBTYPE, which the headers have from Linux 6.10. */
#define ATTR_DRIVER_DETAILS 97
#define ATTR_SUBTYPE 98

static const struct {
	int command, table, id;
} kinds[RT_RESOURCE_KINDS] = {
	{ RDMA_NLDEV_CMD_RES_CTX_GET, RDMA_NLDEV_ATTR_RES_CTX, RDMA_NLDEV_ATTR_RES_CTXN },
	{ RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_ATTR_RES_PD, RDMA_NLDEV_ATTR_RES_PDN },
	{ RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_ATTR_RES_CM_ID, RDMA_NLDEV_ATTR_RES_LQPN },
	{ RDMA_NLDEV_CMD_RES_CQ_GET, RDMA_NLDEV_ATTR_RES_CQ, RDMA_NLDEV_ATTR_RES_CQN },
	{ RDMA_NLDEV_CMD_RES_MR_GET, RDMA_NLDEV_ATTR_RES_MR, RDMA_NLDEV_ATTR_RES_MRN },
	{ RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_QP, RDMA_NLDEV_ATTR_RES_LQPN },
};

struct dump {
	struct rt_resources *resources;
	enum rt_resource_kind kind;
	unsigned empty;
};

static const struct rt_resource *find(const struct rt_resources *resources, int64_t kind,
				      int64_t id)
{
	const int64_t key[] = { kind, id, -1 };
	ssize_t at = id < 0 ? -1 : rt_map_get(&resources->index, key, sizeof(key));

	return at < 0 ? NULL : &resources->all[at];
}

/* The creating thread may have ended, while that of the resource's PD or context still runs. */
static void inherit(const struct rt_resources *resources, struct rt_resource *resource)
{
	const struct rt_resource *parent =
		resource->kind == RT_PD ? NULL : find(resources, RT_PD, resource->pd);
	const struct rt_resource *connection =
		resource->kind == RT_QP ? find(resources, RT_CM_ID, resource->id) : NULL;

	if (!parent)
		parent = find(resources, RT_CONTEXT, resource->context);
	if (parent && resource->tid < 0 && !resource->kernel[0])
		resource->tid = parent->tid;
	if (parent)
		resource->context = parent->context;
	if (connection)
		RT_COPY(resource->peer, connection->peer);
}

static void take_subtype(struct rt_resource *resource, const struct nlattr *entry)
{
	const struct nlattr *attr;

	rt_attr_for_each_in(attr, entry)
		if (mnl_attr_get_type(attr) == ATTR_SUBTYPE && rt_attr_text(attr))
			RT_COPY(resource->subtype, rt_attr_text(attr));
}

static int add(struct dump *dump, const struct nlattr *entry)
{
	struct rt_resources *resources = dump->resources;
	struct rt_resource resource = { dump->kind };
	const struct nlattr *address;
	struct rt_attrs attrs;
	const char *kernel;
	int64_t key[3];

	rt_attrs_of_nest(&attrs, entry);
#define NUMBER(name) rt_attr_int(attrs.of[RDMA_NLDEV_ATTR_##name], -1)
	resource.id = rt_attr_int(attrs.of[kinds[dump->kind].id], -1);
	resource.port = NUMBER(PORT_INDEX);
	resource.context = NUMBER(RES_CTXN);
	resource.pd = NUMBER(RES_PDN);
	resource.tid = NUMBER(RES_PID) > 0 ? NUMBER(RES_PID) : -1;
	resource.bytes = NUMBER(RES_MRLEN);
	resource.type = NUMBER(RES_TYPE);
	resource.state = NUMBER(RES_STATE);
	resource.peer_qpn = NUMBER(RES_RQPN);
	resource.users = NUMBER(RES_USECNT);
	take_subtype(&resource, entry);
	kernel = rt_attr_text(attrs.of[RDMA_NLDEV_ATTR_RES_KERN_NAME]);
	RT_COPY(resource.kernel, kernel ? kernel : "");
	address = attrs.of[RDMA_NLDEV_ATTR_RES_DST_ADDR];
	if (address)
		rt_socket_address(resource.peer, mnl_attr_get_payload(address),
				  mnl_attr_get_payload_len(address));
	inherit(resources, &resource);
	/* A dump resumes by position, so entries can repeat. Each port has its own QPs 0 and 1. */
	key[0] = dump->kind;
	key[1] = resource.id;
	key[2] = dump->kind == RT_QP && resource.id < 2 ? resource.port : -1;
	if (resource.id >= 0 && rt_map_get(&resources->index, key, sizeof(key)) >= 0)
		return 0;
	if (RT_GROW(resources->all, resources->count) ||
	    rt_map_put(&resources->index, key, sizeof(key), resources->count))
		return -ENOMEM;
	resources->all[resources->count++] = resource;
	return 0;
}

static int take_reply(const struct nlmsghdr *reply, void *context)
{
	struct dump *dump = context;
	const struct nlattr *table, *entry;
	struct rt_attrs attrs;

	rt_attrs_of_message(&attrs, reply);
	table = attrs.of[kinds[dump->kind].table];
	if (dump->empty++ == MAX_EMPTY_REPLIES)
		return -EMSGSIZE;
	if (!table)
		return 0;
	rt_attr_for_each_in(entry, table) {
		int err = mnl_attr_get_type(entry) ? add(dump, entry) : 0;

		if (err)
			return err;
		dump->empty = 0;
	}
	return 0;
}

static int read_kind(struct rt_resources *resources, struct rt_netlink *netlink, uint32_t dev_index,
		     enum rt_resource_kind kind)
{
	struct nlmsghdr *request = rt_netlink_begin(netlink, kinds[kind].command, NLM_F_DUMP);
	int err;

	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, dev_index);
	/* Otherwise the kernel hides mlx5's DC initiators and EFA's SRD. Older ones ignore this. */
	if (kind == RT_QP)
		mnl_attr_put_u8(request, ATTR_DRIVER_DETAILS, 1);
	err = rt_netlink_run(netlink, take_reply, &(struct dump){ resources, kind });
	return kind == RT_CONTEXT && err == -EINVAL ? 0 : err; /* before Linux 5.13 */
}

/* Whoever has a queue pair has one of these too. One whose thread has ended may be anybody's. */
static bool may_have_qps(const struct rt_resources *resources, int64_t pid)
{
	for (size_t i = 0; i < resources->count; i++) {
		const struct rt_resource *resource = &resources->all[i];
		char path[64];

		if (resource->kernel[0] || resource->kind == RT_MR)
			continue;
		snprintf(path, sizeof(path), "/proc/%lld/task/%lld", (long long)pid,
			 (long long)resource->tid);
		if (resource->tid < 0 || access(path, F_OK) == 0)
			return true;
	}
	return false;
}

int rt_resources_read(struct rt_resources *resources, uint32_t dev_index, int64_t pid)
{
	struct rt_netlink *netlink = NULL;
	int err = rt_netlink_open(&netlink);

	*resources = (struct rt_resources){ 0 };
	for (enum rt_resource_kind kind = 0; !err && kind < RT_QP; kind++)
		err = read_kind(resources, netlink, dev_index, kind);
	/* The dump ends at the first one that the driver cannot query, and mana can query none. */
	if (!err && (!pid || may_have_qps(resources, pid)))
		resources->qp_error = read_kind(resources, netlink, dev_index, RT_QP);
	rt_netlink_close(netlink);
	return err;
}

void rt_resources_free(struct rt_resources *resources)
{
	free(resources->all);
	rt_map_free(&resources->index);
	*resources = (struct rt_resources){ 0 };
}
