#include "libcore/ring/mirror.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

size_t rt_page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static bool valid_size(size_t size)
{
	return size && size < RT_MIRROR_MAX && size % rt_page_size() == 0;
}

/* Guard page, header, body, body, and a guard as long as the longest record. */
static size_t span(size_t size)
{
	return 2 * rt_page_size() + 3 * size;
}

static int map(struct rt_mirror *mirror, int fd, size_t size)
{
	const int access = PROT_READ | PROT_WRITE, flags = MAP_SHARED | MAP_FIXED;
	size_t page = rt_page_size();
	unsigned char *base;
	int err;

	base = mmap(NULL, span(size), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (base == MAP_FAILED)
		return rt_errno();
	if (mmap(base + page, page + size, access, flags, fd, 0) == MAP_FAILED ||
	    mmap(base + 2 * page + size, size, access, flags, fd, (off_t)page) == MAP_FAILED) {
		err = rt_errno();
		munmap(base, span(size));
		return err;
	}
	*mirror = (struct rt_mirror){ base + page, base + 2 * page, size, fd };
	return 0;
}

int rt_mirror_create(struct rt_mirror *mirror, const char *name, size_t size)
{
	int fd, err;

	*mirror = (struct rt_mirror){ .fd = -1 };
	if (!valid_size(size))
		return -EINVAL;
	fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return rt_errno();
	if (ftruncate(fd, (off_t)(rt_page_size() + size)) || fcntl(fd, F_ADD_SEALS, SEALS))
		err = rt_errno();
	else
		err = map(mirror, fd, size);
	if (err)
		close(fd);
	return err;
}

int rt_mirror_attach(struct rt_mirror *mirror, int fd)
{
	struct stat st;
	size_t size;
	int seals, err;

	*mirror = (struct rt_mirror){ .fd = -1 };
	if (fstat(fd, &st))
		return rt_errno();
	size = (size_t)st.st_size - rt_page_size();
	if (!valid_size(size))
		return -EINVAL;
	seals = fcntl(fd, F_GET_SEALS);
	if (seals < 0 || (seals & SEALS) != SEALS)
		return -EPERM;
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return rt_errno();
	err = map(mirror, fd, size);
	if (err)
		close(fd);
	return err;
}

void rt_mirror_close_fd(struct rt_mirror *mirror)
{
	if (mirror->fd >= 0)
		close(mirror->fd);
	mirror->fd = -1;
}

void rt_mirror_destroy(struct rt_mirror *mirror)
{
	if (!mirror->header)
		return;
	munmap((char *)mirror->header - rt_page_size(), span(mirror->size));
	rt_mirror_close_fd(mirror);
	mirror->header = NULL;
}
