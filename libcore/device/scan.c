#include "libcore/device/scan.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

int rt_scan_devices(const struct rt_root *root, struct rt_device **devices, size_t *count)
{
	struct rt_names list;
	int err = rt_dir_list(&list, root->fd, RT_CLASS_DIR);

	*count = 0;
	*devices = err ? NULL : calloc(list.count + 1, sizeof(**devices));
	if (!err && !*devices)
		err = -ENOMEM;
	for (size_t i = 0; !err && i < list.count; i++) {
		char path[sizeof(RT_CLASS_DIR) + RT_NAME_MAX];
		struct stat st;

		snprintf(path, sizeof(path), RT_CLASS_DIR "/%s", list.names[i]);
		/* A dangling link is kept, so that its device is not missed in silence. */
		if ((fstatat(root->fd, path, &st, 0) &&
		     fstatat(root->fd, path, &st, AT_SYMLINK_NOFOLLOW)) ||
		    !(S_ISDIR(st.st_mode) || S_ISLNK(st.st_mode)))
			continue;
		RT_COPY((*devices)[*count].name, list.names[i]);
		(*devices)[(*count)++].inode = st.st_ino;
	}
	free(list.names);
	return err;
}

static int add_addr(struct rt_port_addrs *all, const struct rt_port_addr *addr)
{
	int err = all->count == RT_MAX_PORTS ? -E2BIG : RT_GROW(all->addrs, all->count);

	if (!err)
		all->addrs[all->count++] = *addr;
	return err;
}

int rt_scan_ports(const struct rt_root *root, const struct rt_device *device,
		  struct rt_port_addrs *all)
{
	int dir = rt_dir_open(root->fd, RT_CLASS_DIR "/%s", device->name), err = 0;
	struct rt_names list = { 0 };
	int unlisted = dir < 0 ? dir : rt_dir_list(&list, dir, "ports");
	size_t start = all->count;

	if (!unlisted && !list.count)
		unlisted = -ENOENT;
	if (unlisted)
		err = add_addr(all, &(struct rt_port_addr){ *device, .number = 1, .first = true,
							    .error = unlisted });
	for (size_t i = 0; !err && !unlisted && i < list.count; i++) {
		struct rt_port_addr addr = { *device, .first = all->count == start };
		uint64_t number;

		if (rt_parse_number(list.names[i], &number) || number > UINT32_MAX)
			continue;
		addr.number = (uint32_t)number;
		err = add_addr(all, &addr);
	}
	if (!err && !unlisted && all->count > start)
		rt_find_links(root, dir, all->addrs + start, all->count - start);
	free(list.names);
	rt_close(&dir);
	return err;
}

int rt_scan(const struct rt_root *root, struct rt_port_addrs *all)
{
	struct rt_device *devices;
	size_t count;
	int err = rt_scan_devices(root, &devices, &count);

	*all = (struct rt_port_addrs){ 0 };
	for (size_t i = 0; !err && i < count; i++)
		err = rt_scan_ports(root, &devices[i], all);
	free(devices);
	return err;
}
