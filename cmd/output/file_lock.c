#include "cmd/output/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/cli/log.h"
#include "cmd/output/replacement.h"

#define RETRY_NS (5 * RT_MS)
#define SILENT_WAIT_NS RT_SEC
#define MIN_WAIT_NS (2 * RT_SEC)
#define MAX_TIMEOUTS 6

/* Opens the file itself, or its folder while there is no file. */
static int open_lockable(const char *path, bool exists)
{
	const int flags = O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
	char *target;
	int fd;

	if (exists) {
		fd = open(path, O_RDWR | flags); /* NFS locks only what is open for writing */
		return fd >= 0 ? fd : open(path, O_RDONLY | flags);
	}
	target = follow_links(path);
	fd = open_folder_of(target, O_RDONLY | O_DIRECTORY, 0);
	free(target);
	return fd;
}

/* The last holder may have made or replaced the file between our open() and our flock(). */
static bool is_current(int fd, const char *path, bool existed)
{
	struct stat locked, named;

	if (stat(path, &named))
		return !existed;
	return fstat(fd, &locked) == 0 && locked.st_dev == named.st_dev &&
	       locked.st_ino == named.st_ino;
}

/* Returns -EWOULDBLOCK if the caller should try again. Only a regular file needs a lock. */
static int try_lock(int *lock, const char *path)
{
	struct stat st;
	bool exists = stat(path, &st) == 0;
	int fd, err;

	if (exists ? !S_ISREG(st.st_mode) : errno != ENOENT)
		return 0;
	fd = open_lockable(path, exists);
	if (fd < 0 && errno == ENOENT)
		return exists ? -EWOULDBLOCK : 0;
	if (fd < 0)
		return rt_errno();
	err = flock(fd, LOCK_EX | LOCK_NB) ? rt_errno() : 0;
	if (!err && !is_current(fd, path, exists))
		err = -EWOULDBLOCK;
	if (err)
		close(fd);
	else
		*lock = fd;
	return err;
}

int file_lock(int *lock, const char *path, uint64_t timeout_ns)
{
	uint64_t start = rt_now(), limit = MAX(MAX_TIMEOUTS * timeout_ns, MIN_WAIT_NS);
	bool said = false;
	int err;

	*lock = -1;
	while ((err = try_lock(lock, path)) == -EWOULDBLOCK) {
		uint64_t waited = rt_now() - start;

		if (waited >= limit)
			return fail(
				"%s is still locked after %.0f s, and is left as it was; 'lslocks' shows who holds it or its folder",
				path, (double)limit / RT_SEC);
		if (waited >= SILENT_WAIT_NS && !said) {
			log_warn("waiting for another process that has locked %s", path);
			said = true;
		}
		rt_sleep_until(rt_now() + RETRY_NS);
	}
	/* Some cluster file systems are mounted without locks, and a lone updater needs no lock. */
	if (err)
		log_warn("cannot lock %s, so two updates at once would count events twice: %s",
			 path, strerror(-err));
	return EXIT_OK;
}

void file_unlock(int lock)
{
	if (lock >= 0)
		close(lock);
}
