#include "libcore/ring/mirror.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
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

/* The length of a guard page, the header, the body twice, and a guard as long as any record. */
static size_t span(const struct rt_mirror *mirror)
{
	return rt_page_size() + mirror->header_size + 3 * mirror->size;
}

static int map(struct rt_mirror *mirror, int fd)
{
	const int access = PROT_READ | PROT_WRITE, flags = MAP_SHARED | MAP_FIXED;
	unsigned char *base =
		mmap(NULL, span(mirror), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned char *header, *body;
	int err;

	if (base == MAP_FAILED)
		return rt_errno();
	header = base + rt_page_size();
	body = header + mirror->header_size;
	if (mmap(header, mirror->header_size + mirror->size, access,
		 flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0) == MAP_FAILED ||
	    (fd < 0 ? mremap(body, 0, mirror->size, MREMAP_MAYMOVE | MREMAP_FIXED,
			     body + mirror->size) :
		      mmap(body + mirror->size, mirror->size, access, flags, fd,
			   (off_t)mirror->header_size)) == MAP_FAILED ||
	    madvise(base, span(mirror), MADV_DONTFORK)) {
		err = rt_errno();
		munmap(base, span(mirror));
		return err;
	}
	mirror->header = header;
	mirror->body = body;
	mirror->fd = fd;
	return 0;
}

int rt_mirror_create(struct rt_mirror *mirror, const char *name, size_t header_size, size_t size)
{
	struct rlimit limit;
	int fd, err;

	*mirror = (struct rt_mirror){ .size = size,
				      .header_size = roundup(header_size, rt_page_size()),
				      .fd = -1 };
	if (!valid_size(size))
		return -EINVAL;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < mirror->header_size + size)
		return map(mirror, -1);
	fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return rt_errno();
	if (ftruncate(fd, (off_t)(mirror->header_size + size)) || fcntl(fd, F_ADD_SEALS, SEALS))
		err = rt_errno();
	else
		err = map(mirror, fd);
	if (err)
		close(fd);
	return err;
}

int rt_mirror_attach(struct rt_mirror *mirror, size_t header_size, int fd)
{
	struct stat st;
	int seals, err;

	*mirror =
		(struct rt_mirror){ .header_size = roundup(header_size, rt_page_size()), .fd = -1 };
	if (fstat(fd, &st))
		return rt_errno();
	mirror->size = (size_t)st.st_size - mirror->header_size;
	if (!valid_size(mirror->size))
		return -EINVAL;
	seals = fcntl(fd, F_GET_SEALS);
	if (seals < 0 || (seals & SEALS) != SEALS)
		return -EPERM;
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return rt_errno();
	err = map(mirror, fd);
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
	munmap((char *)mirror->header - rt_page_size(), span(mirror));
	rt_mirror_close_fd(mirror);
	mirror->header = NULL;
}
