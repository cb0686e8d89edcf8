/* Reads a process's name. Only the newline is removed, since a name may end in white space. */
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include "libcore/util/base.h"

/* `path` is a `comm` file of /proc. The name is empty if the file cannot be read. */
static inline void rt_read_comm(int dir, const char *path, char *comm, size_t size)
{
	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, comm, size);

	comm[MAX(length, 1) - 1] = '\0';
	if (fd >= 0)
		close(fd);
}
