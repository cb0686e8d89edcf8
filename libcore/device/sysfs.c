#include "libcore/device/sysfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

int rt_root_open(struct rt_root *root, const char *path)
{
	struct statfs fs;
	int class;

	root->fd = rt_dir_open(AT_FDCWD, "%s", path ? path : "/sys");
	if (root->fd < 0)
		return root->fd;
	/* A container may have mounted only part of the host's sysfs, in a folder of its own. */
	class = rt_dir_open(root->fd, RT_CLASS_DIR);
	root->live = fstatfs(class >= 0 ? class : root->fd, &fs) == 0 && fs.f_type == SYSFS_MAGIC;
	rt_close(&class);
	return 0;
}

void rt_root_close(struct rt_root *root)
{
	rt_close(&root->fd);
}

int rt_dir_open(int dir, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int length, fd;

	va_start(args, format);
	length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (length >= (int)sizeof(path))
		return -ENAMETOOLONG;
	fd = openat(dir, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? rt_errno() : fd;
}

void rt_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(a, b);
}

static int add_entries(struct rt_names *list, const char *entries, size_t length)
{
	for (const struct dirent64 *entry; length;
	     entries += entry->d_reclen, length -= entry->d_reclen) {
		entry = (const void *)entries;
		if (entry->d_name[0] == '.' || strlen(entry->d_name) >= RT_NAME_MAX)
			continue;
		if (RT_GROW(list->names, list->count))
			return -ENOMEM;
		rt_copy(list->names[list->count++], RT_NAME_MAX, entry->d_name);
	}
	return 0;
}

/* Discovery is mostly system calls, and opendir() would nearly double them. */
int rt_dir_list(struct rt_names *list, int dir, const char *path)
{
	int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err = 0;
	struct dirent64 entries[16];
	ssize_t length;

	*list = (struct rt_names){ 0 };
	if (fd < 0) {
		bool absent = errno == ENOENT || errno == ENOTDIR;

		err = rt_errno();
		/* A dangling link or a file in the folder's place is an error; no entry is none. */
		return absent && faccessat(dir, path, F_OK, AT_SYMLINK_NOFOLLOW) ? 0 : err;
	}
	while (!err && (length = getdents64(fd, entries, sizeof(entries))) != 0)
		err = length < 0 ? rt_errno() :
				   add_entries(list, (const char *)entries, (size_t)length);
	close(fd);
	if (list->count)
		qsort(list->names, list->count, sizeof(*list->names), compare_names);
	return err;
}

bool rt_names_have(const struct rt_names *list, const char *name)
{
	return list->count &&
	       bsearch(name, list->names, list->count, sizeof(*list->names), compare_names);
}

int rt_read_text(int dir, const char *path, char *text, size_t size)
{
	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY), err;
	ssize_t length;

	text[0] = '\0';
	if (fd < 0)
		return rt_errno();
	length = read(fd, text, size - 1);
	err = length < 0 ? rt_errno() : 0;
	close(fd);
	while (length > 0 && rt_is_space(text[length - 1]))
		length--;
	text[MAX(length, 0)] = '\0';
	return err;
}

int rt_read_link_name(int dir, const char *path, char *name, size_t size)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir, path, target, sizeof(target) - 1);
	const char *slash;

	name[0] = '\0';
	if (length < 0)
		return rt_errno();
	target[length] = '\0';
	slash = strrchr(target, '/');
	rt_copy(name, size, slash ? slash + 1 : target);
	return 0;
}

int rt_read_number(int dir, const char *path, uint64_t *value)
{
	char text[32];
	int err = rt_read_text(dir, path, text, sizeof(text));

	return err ? err : rt_parse_number(text, value);
}
