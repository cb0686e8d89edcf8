#include "libcore/device/host.h"

#include <fcntl.h>
#include <unistd.h>

int rt_host_open(struct rt_host *host, const char *sysfs, const char *name)
{
	*host = (struct rt_host){ 0 };
	RT_COPY(host->name, name);
	rt_read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id", host->boot_id,
		     sizeof(host->boot_id));
	return rt_root_open(&host->root, sysfs);
}

void rt_host_close(struct rt_host *host)
{
	rt_netlink_close(host->netlink);
	free(host->devices);
	rt_root_close(&host->root);
	*host = (struct rt_host){ .root.fd = -1 };
}

void rt_host_refresh(struct rt_host *host)
{
	free(host->devices);
	host->devices = NULL;
	host->n_devices = 0;
	/* Opening the socket would load ib_core on a machine that has no use for it. */
	if (!host->root.live || faccessat(host->root.fd, RT_CLASS_DIR, F_OK, 0))
		return;
	if (host->netlink || rt_netlink_open(&host->netlink) == 0)
		rt_netlink_devices(host->netlink, &host->devices, &host->n_devices);
}

static uint64_t guid_value(const char *text)
{
	uint64_t guid = 0;

	for (char *end; *text; text = end + (*end != '\0'))
		guid = guid << 16 | strtoul(text, &end, 16);
	return guid;
}

/* Sysfs may be another network namespace's, where the same name means another device. */
int64_t rt_host_index(const struct rt_host *host, const char *device, const char *guid)
{
	for (size_t i = 0; i < host->n_devices; i++)
		if (strcmp(host->devices[i].name, device) == 0 &&
		    (!guid || host->devices[i].guid == guid_value(guid)))
			return host->devices[i].index;
	return -1;
}

/* Virtual functions report "Unknown" speeds and widths of 0 or 255. */
static int64_t read_figure(int dir, const char *path, int (*parse)(const char *, uint64_t *),
			   uint64_t least, uint64_t most)
{
	uint64_t value;
	char text[64];

	if (rt_read_text(dir, path, text, sizeof(text)) || parse(text, &value))
		return -1;
	return value >= least && value <= most ? (int64_t)value : -1;
}

void rt_host_card(struct rt_host *host, const char *device, int64_t index, struct rt_card *card)
{
	int dir = rt_dir_open(host->root.fd, RT_CLASS_DIR "/%s", device);
	const char *driver = NULL;

	rt_read_text(dir, "fw_ver", card->firmware, sizeof(card->firmware));
	if (index >= 0 && host->netlink)
		driver = rt_netlink_driver(host->netlink, (uint32_t)index);
	if (driver)
		RT_COPY(card->driver, driver);
	else
		rt_read_link_name(dir, "device/driver", card->driver, sizeof(card->driver));
	rt_read_link_name(dir, "device", card->pci, sizeof(card->pci));
	if (!strchr(card->pci, ':'))
		card->pci[0] = '\0';
	card->numa_node = read_figure(dir, "device/numa_node", rt_parse_number, 0, INT_MAX);
	card->pcie_mts = read_figure(dir, "device/current_link_speed", rt_parse_milli, 1, INT_MAX);
	card->pcie_mts_max = read_figure(dir, "device/max_link_speed", rt_parse_milli, 1, INT_MAX);
	card->pcie_width = read_figure(dir, "device/current_link_width", rt_parse_number, 1, 32);
	card->pcie_width_max = read_figure(dir, "device/max_link_width", rt_parse_number, 1, 32);
	rt_close(&dir);
}
