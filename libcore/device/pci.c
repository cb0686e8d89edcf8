#include "libcore/device/pci.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "libcore/util/name_list.h"

#define MAX_VPD_BYTES 1024

bool rt_pci_same_card(const char *a, const char *b)
{
	size_t length = strcspn(a, ".");

	return a[length] && strncmp(a, b, length + 1) == 0;
}

/* Inside a virtual machine a function has no parent, and only its id gives it away. */
bool rt_pci_is_virtual(int dir)
{
	static const char mellanox_ids[] =
		"0x1004,0x1012,0x1014,0x1016,0x1018,0x101a,0x101c,0x101e";
	char id[16];

	if (!faccessat(dir, "device/physfn", F_OK, AT_SYMLINK_NOFOLLOW) ||
	    !faccessat(dir, "device/sfnum", F_OK, 0))
		return true;
	return !rt_read_text(dir, "device/device", id, sizeof(id)) &&
	       rt_list_has(mellanox_ids, id) &&
	       !rt_read_text(dir, "device/vendor", id, sizeof(id)) && rt_same(id, "0x15b3");
}

bool rt_pci_manages_switch(int dir, const char *address)
{
	static const char mark[] = "SW_MNG";
	char path[RT_NAME_MAX + 32], vpd[MAX_VPD_BYTES] = "";
	int length = snprintf(path, sizeof(path), "device/../%.*s3/vpd", (int)strlen(address) - 1,
			      address);

	/* The card gives its product data slowly, so it is asked only if it has four functions. */
	if (faccessat(dir, path, F_OK, 0))
		return false;
	rt_copy(path + length - strlen("vpd"), sizeof("physfn"), "physfn");
	return faccessat(dir, path, F_OK, 0) &&
	       !rt_read_text(dir, "device/vpd", vpd, sizeof(vpd)) &&
	       memmem(vpd, sizeof(vpd), mark, strlen(mark));
}

int rt_pci_go_up(int function)
{
	int bridge = rt_dir_open(function, "..");

	close(function);
	if (bridge >= 0 && faccessat(bridge, "current_link_width", F_OK, 0))
		rt_close(&bridge);
	return bridge;
}

/* Virtual functions report "Unknown" speeds and widths of 0 or 255. */
static int64_t read_figure(int dir, const char *path, int (*parse)(const char *, uint64_t *),
			   uint64_t most)
{
	uint64_t value;
	char text[64];

	if (rt_read_text(dir, path, text, sizeof(text)) || parse(text, &value))
		return -1;
	return value && value <= most ? (int64_t)value : -1;
}

struct rt_pcie_link rt_pcie_link(int dir)
{
	int hop = rt_dir_open(dir, "device");
	struct rt_pcie_link link = {
		read_figure(hop, "current_link_speed", rt_parse_milli, INT_MAX),
		read_figure(hop, "current_link_width", rt_parse_number, 32),
		read_figure(hop, "max_link_speed", rt_parse_milli, INT_MAX),
		read_figure(hop, "max_link_width", rt_parse_number, 32),
	};

	while (link.mts > 0 && link.width > 0 && (hop = rt_pci_go_up(hop)) >= 0) {
		int64_t mts = read_figure(hop, "current_link_speed", rt_parse_milli, INT_MAX);
		int64_t width = read_figure(hop, "current_link_width", rt_parse_number, 32);

		if (mts > 0 && width > 0 && mts * width < link.mts * link.width) {
			link.mts = mts;
			link.width = width;
		}
	}
	rt_close(&hop);
	return link;
}

/* The folder that holds a function's RDMA devices exists as long as any namespace has one. */
bool rt_pci_device_is_elsewhere(int dir, const char *function)
{
	int folder = rt_dir_open(dir, "%s/infiniband", function);
	struct rt_names devices = { 0 };
	bool elsewhere = folder >= 0 && !rt_dir_list(&devices, folder, ".") && !devices.count;

	free(devices.names);
	rt_close(&folder);
	return elsewhere;
}
