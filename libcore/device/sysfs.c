#include "libcore/device/sysfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "libcore/counter/catalogue.h"

#define MAX_STATE 15 /* both states have four bits */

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

/* opendir() would nearly double the system calls, of which discovery consists. */
int rt_dir_list(struct rt_names *list, int dir, const char *path)
{
	int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err = 0;
	struct dirent64 entries[16];
	ssize_t length;

	*list = (struct rt_names){ 0 };
	if (fd < 0) {
		bool absent = errno == ENOENT || errno == ENOTDIR;

		err = rt_errno();
		/* A link that leads nowhere, or a file, is not the same as no folder. */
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

static bool is_space(char c)
{
	return c == '\n' || c == '\r' || c == ' ' || c == '\t';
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
	while (length > 0 && is_space(text[length - 1]))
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

/* Returns the end of the digits, or NULL if there are none or too many. */
static const char *parse_digits(const char *text, unsigned base, uint64_t *value)
{
	const char *at = text;
	uint64_t sum = 0;

	for (;; at++) {
		unsigned digit = (unsigned)(*at - '0');

		if (digit > 9 && (base == 10 || (digit = (unsigned)((*at | 32) - 'a') + 10) < 10))
			break;
		if (digit >= base)
			break;
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return NULL;
	}
	*value = sum;
	return at == text ? NULL : at;
}

int rt_parse_number(const char *text, uint64_t *value)
{
	bool hex = text[0] == '0' && text[1] == 'x';
	const char *end = parse_digits(hex ? text + 2 : text, hex ? 16 : 10, value);

	while (end && is_space(*end))
		end++;
	return end && !*end ? 0 : -ENODATA;
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return word && strlen(word) == length && memcmp(text, word, length) == 0;
}

int rt_parse_state(const char *text, uint64_t *value)
{
	const char *end = parse_digits(text, 10, value);
	size_t length = strcspn(text, "\r\n");

	if (end)
		return *end == ':' ? 0 : -ENODATA;
	/* The logical and the physical states share no name. */
	for (*value = 0; *value <= MAX_STATE; ++*value)
		if (is_word(text, length, rt_state_name(*value)) ||
		    is_word(text, length, rt_phys_state_name(*value)))
			return 0;
	return -ENODATA;
}

int rt_parse_milli(const char *text, uint64_t *value)
{
	const char *end = parse_digits(text, 10, value);

	if (!end || *value > UINT32_MAX)
		return -ENODATA;
	*value *= 1000;
	if (*end == '.')
		for (unsigned place = 100; *++end >= '0' && *end <= '9'; place /= 10)
			*value += place * (unsigned)(*end - '0');
	return *end == ' ' && end[1] == 'G' ? 0 : -ENODATA;
}
