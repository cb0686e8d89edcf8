#include "libcore/device/netlink.h"

#include <linux/genetlink.h>
#include <stdalign.h>
#include <sys/socket.h>

struct rt_netlink {
	struct mnl_socket *socket;
	uint32_t sequence;
	uint16_t family; /* of a generic netlink socket */
	alignas(8) char request[256];
	alignas(8) char reply[32768]; /* the most that a dump puts in one datagram */
};

static int open_bus(struct rt_netlink **out, int bus)
{
	struct rt_netlink *netlink = malloc(sizeof(*netlink));
	int err;

	if (!netlink)
		return -ENOMEM;
	netlink->sequence = 0;
	netlink->socket = mnl_socket_open2(bus, SOCK_CLOEXEC);
	if (!netlink->socket || mnl_socket_bind(netlink->socket, 0, MNL_SOCKET_AUTOPID)) {
		err = rt_errno();
		rt_netlink_close(netlink);
		return err;
	}
	*out = netlink;
	return 0;
}

int rt_netlink_open(struct rt_netlink **netlink)
{
	return open_bus(netlink, NETLINK_RDMA);
}

void rt_netlink_close(struct rt_netlink *netlink)
{
	if (netlink && netlink->socket)
		mnl_socket_close(netlink->socket);
	free(netlink);
}

static struct nlmsghdr *begin(struct rt_netlink *netlink, uint16_t type, uint16_t flags)
{
	struct nlmsghdr *request =
		mnl_nlmsg_put_header(memset(netlink->request, 0, sizeof(netlink->request)));

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	request->nlmsg_seq = ++netlink->sequence;
	return request;
}

struct nlmsghdr *rt_netlink_begin(struct rt_netlink *netlink, int command, uint16_t flags)
{
	return begin(netlink, (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags);
}

struct nlmsghdr *rt_netlink_begin_generic(struct rt_netlink *netlink, uint8_t command)
{
	struct nlmsghdr *request = begin(netlink, netlink->family, 0);

	*(struct genlmsghdr *)mnl_nlmsg_put_extra_header(request, GENL_HDRLEN) =
		(struct genlmsghdr){ .cmd = command, .version = 1 };
	return request;
}

const struct nlattr *rt_generic_attr(const struct nlmsghdr *reply, uint16_t type)
{
	size_t length = mnl_nlmsg_get_payload_len(reply);
	const struct nlattr *attr;

	rt_attr_for_each(attr, (const void *)((char *)mnl_nlmsg_get_payload(reply) + GENL_HDRLEN),
			 length - MIN(length, GENL_HDRLEN))
		if (mnl_attr_get_type(attr) == type)
			return attr;
	return NULL;
}

static int take_family(const struct nlmsghdr *reply, void *netlink)
{
	int64_t id = rt_attr_int(rt_generic_attr(reply, CTRL_ATTR_FAMILY_ID), 0);

	((struct rt_netlink *)netlink)->family = (uint16_t)id;
	return id ? 0 : -EPROTO;
}

int rt_netlink_open_generic(struct rt_netlink **out, const char *family)
{
	struct rt_netlink *netlink;
	int err = open_bus(&netlink, NETLINK_GENERIC);

	if (err)
		return err;
	netlink->family = GENL_ID_CTRL;
	mnl_attr_put_strz(rt_netlink_begin_generic(netlink, CTRL_CMD_GETFAMILY),
			  CTRL_ATTR_FAMILY_NAME, family);
	err = rt_netlink_run(netlink, take_family, netlink);
	if (err)
		rt_netlink_close(netlink);
	else
		*out = netlink;
	return err;
}

/* NLMSG_ERROR and NLMSG_DONE both begin with an int that is 0 or -errno. */
static int closing_status(const struct nlmsghdr *reply)
{
	int status = 0;

	if (mnl_nlmsg_get_payload_len(reply) >= sizeof(status))
		memcpy(&status, mnl_nlmsg_get_payload(reply), sizeof(status));
	return MIN(status, 0);
}

int rt_netlink_run(struct rt_netlink *netlink, rt_netlink_fn *fn, void *context)
{
	const struct nlmsghdr *request = (const void *)netlink->request;

	if (mnl_socket_sendto(netlink->socket, request, request->nlmsg_len) < 0)
		return rt_errno();
	for (;;) {
		const struct nlmsghdr *reply = (const void *)netlink->reply;
		int left = (int)mnl_socket_recvfrom(netlink->socket, netlink->reply,
						    sizeof(netlink->reply));

		if (left < 0 && errno != EINTR)
			return rt_errno();
		for (; mnl_nlmsg_ok(reply, left); reply = mnl_nlmsg_next(reply, &left)) {
			int err;

			if (reply->nlmsg_seq != request->nlmsg_seq)
				continue;
			if (reply->nlmsg_type == NLMSG_ERROR || reply->nlmsg_type == NLMSG_DONE)
				return closing_status(reply);
			err = fn(reply, context);
			if (err || !(request->nlmsg_flags & NLM_F_DUMP))
				return err;
		}
	}
}

static void index_attrs(struct rt_attrs *attrs, const void *start, size_t length)
{
	const struct nlattr *attr;

	*attrs = (struct rt_attrs){ 0 };
	rt_attr_for_each(attr, start, length)
		if (mnl_attr_get_type(attr) < RDMA_NLDEV_ATTR_MAX)
			attrs->of[mnl_attr_get_type(attr)] = attr;
}

void rt_attrs_of_message(struct rt_attrs *attrs, const struct nlmsghdr *message)
{
	index_attrs(attrs, mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_len(message));
}

void rt_attrs_of_nest(struct rt_attrs *attrs, const struct nlattr *nest)
{
	index_attrs(attrs, mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest));
}

int64_t rt_attr_int(const struct nlattr *attr, int64_t otherwise)
{
	switch (attr ? mnl_attr_get_payload_len(attr) : 0) {
	case 1:
		return mnl_attr_get_u8(attr);
	case 2:
		return mnl_attr_get_u16(attr);
	case 4:
		return mnl_attr_get_u32(attr);
	case 8:
		return (int64_t)mnl_attr_get_u64(attr);
	default:
		return otherwise;
	}
}

const char *rt_attr_text(const struct nlattr *attr)
{
	const char *text = attr ? mnl_attr_get_payload(attr) : NULL;

	return text && memchr(text, 0, mnl_attr_get_payload_len(attr)) ? text : NULL;
}

struct device_list {
	struct rt_netlink_device *devices;
	size_t count;
};

static int add_device(const struct nlmsghdr *reply, void *context)
{
	struct device_list *list = context;
	struct rt_netlink_device *device;
	struct rt_attrs attrs;
	const char *name;

	rt_attrs_of_message(&attrs, reply);
	name = rt_attr_text(attrs.of[RDMA_NLDEV_ATTR_DEV_NAME]);
	if (!name || !attrs.of[RDMA_NLDEV_ATTR_DEV_INDEX])
		return 0;
	if (RT_GROW(list->devices, list->count))
		return -ENOMEM;
	device = &list->devices[list->count++];
	RT_COPY(device->name, name);
	device->index = (uint32_t)rt_attr_int(attrs.of[RDMA_NLDEV_ATTR_DEV_INDEX], 0);
	device->guid = (uint64_t)rt_attr_int(attrs.of[RDMA_NLDEV_ATTR_NODE_GUID], 0);
	return 0;
}

int rt_netlink_devices(struct rt_netlink *netlink, struct rt_netlink_device **devices,
		       size_t *count)
{
	struct device_list list = { 0 };
	int err;

	rt_netlink_begin(netlink, RDMA_NLDEV_CMD_GET, NLM_F_DUMP);
	err = rt_netlink_run(netlink, add_device, &list);
	*devices = list.devices;
	*count = list.count;
	return err;
}

static int take_driver_id(const struct nlmsghdr *reply, void *id)
{
	struct rt_attrs attrs;

	rt_attrs_of_message(&attrs, reply);
	*(int64_t *)id = rt_attr_int(attrs.of[RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID], 0);
	return 0;
}

const char *rt_netlink_driver(struct rt_netlink *netlink, uint32_t index)
{
	/* enum rdma_driver_id */
	static const char *const names[] = {
		NULL,  "mlx5",	"mlx4",	      "cxgb3", "cxgb4", "mthca", "bnxt_re", "ocrdma",
		"nes", "irdma", "vmw_pvrdma", "qedr",  "hns",	"usnic", "rxe",	    "hfi1",
		"qib", "efa",	"siw",	      "erdma", "mana",	"ionic",
	};
	struct nlmsghdr *request = rt_netlink_begin(netlink, RDMA_NLDEV_CMD_GET_CHARDEV, 0);
	int64_t id = 0;

	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, index);
	mnl_attr_put_strz(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs");
	rt_netlink_run(netlink, take_driver_id, &id);
	return (uint64_t)id < RT_COUNT(names) ? names[id] : NULL;
}

struct stat_walk {
	rt_stat_fn *fn;
	void *context;
};

static int walk_stat(const struct nlattr *entry, const struct stat_walk *walk)
{
	const struct nlattr *attr, *value = NULL;
	const char *name = NULL;

	rt_attr_for_each_in(attr, entry) {
		uint16_t type = mnl_attr_get_type(attr);

		if (type == RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME)
			name = rt_attr_text(attr);
		else if (type == RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE &&
			 mnl_attr_get_payload_len(attr) == sizeof(uint64_t))
			value = attr;
		else if (type == RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC && !rt_attr_int(attr, 0))
			return 0; /* optional, and switched off */
	}
	return name ? walk->fn(walk->context, name, value) : 0;
}

static int walk_stats(const struct nlmsghdr *reply, void *walk)
{
	const struct nlattr *table, *entry;

	rt_attr_for_each(table, mnl_nlmsg_get_payload(reply), mnl_nlmsg_get_payload_len(reply)) {
		if (mnl_attr_get_type(table) != RDMA_NLDEV_ATTR_STAT_HWCOUNTERS)
			continue;
		rt_attr_for_each_in(entry, table) {
			int err = walk_stat(entry, walk);

			if (err)
				return err;
		}
	}
	return 0;
}

int rt_netlink_stats(struct rt_netlink *netlink, int command, uint32_t index, uint32_t port,
		     rt_stat_fn *fn, void *context)
{
	struct nlmsghdr *request = rt_netlink_begin(netlink, command, 0);

	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, index);
	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, port);
	return rt_netlink_run(netlink, walk_stats, &(struct stat_walk){ fn, context });
}
