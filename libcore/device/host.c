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

void rt_host_driver(const struct rt_host *host, int dir, int64_t index, char driver[RT_NAME_MAX])
{
	const char *name = index >= 0 && host->netlink ?
				   rt_netlink_driver(host->netlink, (uint32_t)index) :
				   NULL;

	if (name)
		rt_copy(driver, RT_NAME_MAX, name);
	else
		rt_read_link_name(dir, "device/driver", driver, RT_NAME_MAX);
}
