#include "libcore/device/facts.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "libcore/counter/catalogue.h"
#include "libcore/device/pci.h"

#define TEXT_MAX 128
/* The kernel fills the lowest free slot first, so a longer gap is taken for the table's end. */
#define MAX_GID_GAP 16
#define ROCE_HEADER_BYTES 96 /* what the kernel leaves for headers when it derives the MTU */

int rt_netdev_read(const struct rt_root *root, const char *netdev, const char *file, char *text,
		   size_t size)
{
	char path[2 * RT_NAME_MAX];

	snprintf(path, sizeof(path), "class/net/%s/%s", netdev, file);
	return rt_read_text(root->fd, path, text, size);
}

bool rt_netdev_is_up(const struct rt_root *root, const char *netdev)
{
	char state[32];

	/* A driver that does not follow its carrier leaves the state "unknown". */
	return rt_netdev_read(root, netdev, "operstate", state, sizeof(state)) ||
	       rt_same(state, "up") || rt_same(state, "unknown");
}

static void give(const struct rt_fact_request *request, const char *name, const char *text)
{
	if (*text)
		request->take(request->context, name, text, 0);
}

static void give_number(const struct rt_fact_request *request, const char *name, double number)
{
	if (number >= 0)
		request->take(request->context, name, NULL, number);
}

static void give_file(const struct rt_fact_request *request, const char *name, const char *path)
{
	char text[TEXT_MAX];

	rt_read_text(request->device, path, text, sizeof(text));
	give(request, name, text);
}

static void give_address(const struct rt_fact_request *request, const char *name, const char *link)
{
	char address[RT_NAME_MAX];

	rt_read_link_name(request->device, link, address, sizeof(address));
	give(request, name, strchr(address, ':') ? address : "");
}

/* Items with a space before each. It has room for 1,024 virtual functions or 255 GIDs. */
struct list {
	char text[16384];
	size_t length;
};

static void append(struct list *list, const char *item)
{
	if (list->length + strlen(item) + 2 <= sizeof(list->text))
		list->length =
			(size_t)(stpcpy(stpcpy(list->text + list->length, " "), item) - list->text);
}

static void give_list(const struct rt_fact_request *request, const char *name,
		      void (*write)(const struct rt_fact_request *request, struct list *list))
{
	struct list list;

	list.length = 0;
	write(request, &list);
	if (list.length)
		give(request, name, list.text + 1);
}

static void write_vfs_elsewhere(const struct rt_fact_request *request, struct list *list)
{
	for (unsigned vf = 0; request->addr->links.has_device_counters; vf++) {
		char link[32], address[RT_NAME_MAX];

		snprintf(link, sizeof(link), "device/virtfn%u", vf);
		if (rt_read_link_name(request->device, link, address, sizeof(address)))
			return;
		if (rt_pci_device_is_elsewhere(request->device, link))
			append(list, address);
	}
}

static void write_legs(const struct rt_fact_request *request, struct list *list)
{
	for (size_t leg = 0; leg < request->addr->links.n_legs; leg++)
		append(list, request->addr->links.legs[leg]);
}

static int read_slot(const struct rt_fact_request *request, const char *table, unsigned slot,
		     char text[TEXT_MAX])
{
	char path[TEXT_MAX];

	snprintf(path, sizeof(path), "ports/%u/%s/%u", request->addr->number, table, slot);
	return rt_read_text(request->device, path, text, TEXT_MAX);
}

/* Such as "3=192.0.2.1/v2". */
static void write_gids(const struct rt_fact_request *request, struct list *list)
{
	bool roce = rt_same(request->link_layer, "Ethernet");
	char text[TEXT_MAX], type[TEXT_MAX] = "";

	for (unsigned slot = 0, gap = 0;
	     gap < (roce ? MAX_GID_GAP : 1) && !read_slot(request, "gids", slot, text); slot++) {
		char item[3 * TEXT_MAX];
		const char *version;
		struct in6_addr gid;

		gap++;
		if (inet_pton(AF_INET6, text, &gid) != 1 || !(gid.s6_addr32[2] | gid.s6_addr32[3]))
			continue;
		gap = 0;
		if (IN6_IS_ADDR_V4MAPPED(&gid))
			inet_ntop(AF_INET, &gid.s6_addr32[3], text, sizeof(text));
		else
			inet_ntop(AF_INET6, &gid, text, sizeof(text));
		if (roce)
			read_slot(request, "gid_attrs/types", slot, type);
		version = strrchr(type, ' ');
		snprintf(item, sizeof(item), "%u=%s%s%s", slot, text, version ? "/" : "",
			 version ? version + 1 : "");
		append(list, item);
	}
}

static void give_netdev(const struct rt_fact_request *request)
{
	const struct rt_port_addr *addr = request->addr;
	uint64_t netdev_mtu, mtu = 4096;
	char text[TEXT_MAX];
	unsigned down = 0;

	for (size_t leg = 0; leg < addr->links.n_legs; leg++)
		down += !rt_netdev_is_up(request->root, addr->links.legs[leg]);
	if (addr->links.n_legs > 1)
		give_number(request, "links_down", down);
	rt_netdev_read(request->root, addr->netdev, "operstate", text, sizeof(text));
	give(request, "netdev_state", text);
	if (rt_netdev_read(request->root, addr->netdev, "mtu", text, sizeof(text)) ||
	    rt_parse_number(text, &netdev_mtu))
		return;
	give_number(request, "netdev_mtu", (double)netdev_mtu);
	while (mtu >= 256 && mtu + ROCE_HEADER_BYTES > netdev_mtu)
		mtu /= 2;
	if (rt_same(request->link_layer, "Ethernet") && mtu >= 256)
		give_number(request, "mtu", (double)mtu);
}

void rt_facts_read(const struct rt_fact_request *request)
{
	struct rt_pcie_link pcie = rt_pcie_link(request->device);
	uint64_t node;

	give(request, "type", rt_type_name(request->addr->links.type));
	give(request, "link_layer", request->link_layer);
	give(request, "driver", request->driver);
	give_file(request, "firmware", "fw_ver");
	give_file(request, "board_id", "board_id");
	give_file(request, "hca_type", "hca_type");
	give_address(request, "pci", "device");
	give_address(request, "parent_pci", "device/physfn");
	if (!rt_read_number(request->device, "device/numa_node", &node) && node <= UINT16_MAX)
		give_number(request, "numa_node", (double)node);
	give_number(request, "pcie_gts", (double)pcie.mts / 1000);
	give_number(request, "pcie_width", (double)pcie.width);
	give_number(request, "pcie_gts_max", (double)pcie.mts_max / 1000);
	give_number(request, "pcie_width_max", (double)pcie.width_max);
	if (request->addr->netdev[0])
		give_netdev(request);
	give_list(request, "vfs_elsewhere", write_vfs_elsewhere);
	give_list(request, "links", write_legs);
	give_list(request, "gids", write_gids);
}
