#include "libcore/ring/share.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <unistd.h>

void rt_share_name(char *name)
{
	unsigned long long random;

	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
		random = rt_clock(CLOCK_REALTIME);
	snprintf(name, RT_SHARE_NAME_MAX, "rdmatop-%016llx", random);
}

int rt_share_offer(const char *variable, int fd, const char *name)
{
	char value[RT_SHARE_NAME_MAX + 32];

	if (fd < 0)
		return -EFBIG;
	/* Under file capabilities our /proc is closed to the job, which then inherits the file. */
	if (getauxval(AT_SECURE))
		fcntl(fd, F_SETFD, 0);
	snprintf(value, sizeof(value), "%d:%d:%s", getpid(), fd, name);
	return setenv(variable, value, 1) ? rt_errno() : 0;
}

static int open_if_named(const char *process, long fd, const char *name)
{
	char path[64], target[RT_SHARE_NAME_MAX + 32] = "";
	int opened;

	snprintf(path, sizeof(path), "/proc/%s/fd/%ld", process, fd);
	if (readlink(path, target, sizeof(target) - 1) < 0)
		return rt_errno();
	if (strncmp(target, "/memfd:", 7) != 0 || strncmp(target + 7, name, strlen(name)) != 0)
		return -ENOENT;
	opened = open(path, O_RDWR | O_CLOEXEC);
	return opened < 0 ? rt_errno() : opened;
}

int rt_share_find(const char *variable)
{
	const char *value = secure_getenv(variable);
	char *end, process[24];
	int found, inherited;
	long fd;

	if (!value)
		return -ENOENT;
	snprintf(process, sizeof(process), "%ld", strtol(value, &end, 10));
	fd = *end == ':' ? strtol(end + 1, &end, 10) : -1;
	if (*end != ':' || strlen(end) < 16)
		return -ENOENT;
	found = open_if_named(process, fd, end + 1);
	inherited = found < 0 ? open_if_named("self", fd, end + 1) : found;
	return inherited >= 0 ? inherited : found;
}
