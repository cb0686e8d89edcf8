/* Reading sysfs, or a plain tree of files in its shape. */
#pragma once

#include <limits.h>

#include "libcore/counter/port.h"
#include "libcore/util/number.h"

#define RT_CLASS_DIR "class/infiniband"

struct rt_root {
	int fd;
	bool live; /* a kernel's sysfs, so that netlink and BPF speak of the same devices */
};

struct rt_names {
	char (*names)[RT_NAME_MAX];
	size_t count;
};

/* Whether we ran out of descriptors or memory, which says nothing about the device. */
static inline bool rt_is_shortage(int err)
{
	return err == -EMFILE || err == -ENFILE || err == -ENOMEM || err == -ENOBUFS;
}

/* NULL means /sys. */
int rt_root_open(struct rt_root *root, const char *path);
void rt_root_close(struct rt_root *root);

/* A handle for use with the *at() calls, or -errno. */
int rt_dir_open(int dir, const char *format, ...) RT_PRINTF(2, 3);
void rt_close(int *fd);
/* The entries of a folder in natural order. A missing folder has none. The caller frees them. */
int rt_dir_list(struct rt_names *list, int dir, const char *path);
bool rt_names_have(const struct rt_names *list, const char *name);

/* A small file without the white space at its end; on failure, an empty string and -errno. */
int rt_read_text(int dir, const char *path, char *text, size_t size);
/* The last part of a link's target, likewise. */
int rt_read_link_name(int dir, const char *path, char *name, size_t size);
int rt_read_number(int dir, const char *path, uint64_t *value);
