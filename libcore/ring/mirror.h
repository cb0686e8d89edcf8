/*
 * The memory of a shared ring: a sealed memfd that holds a header and a body. The body is mapped
 * twice in a row, so that a record which wraps is contiguous. Guard pages lie on both sides. A
 * forked child does not inherit the mapping.
 */
#pragma once

#include "libcore/util/base.h"

#define RT_MIRROR_MAX ((size_t)1 << 31)

struct rt_mirror {
	void *header;
	unsigned char *body;
	size_t size, header_size; /* of the body and of the header, in whole pages */
	int fd;			  /* close-on-exec; -1 once closed */
};

/*
 * `size` is a multiple of the page size, below RT_MIRROR_MAX. The memory starts as zeros. If
 * `ulimit -f` is too low for a memfd, the memory is anonymous: `fd` is -1, and nobody can attach.
 */
int rt_mirror_create(struct rt_mirror *mirror, const char *name, size_t header_size, size_t size);
/* Maps a duplicate of `fd`. -EINVAL for a bad size, -EPERM if the file could still shrink. */
int rt_mirror_attach(struct rt_mirror *mirror, size_t header_size, int fd);
void rt_mirror_close_fd(struct rt_mirror *mirror);
void rt_mirror_destroy(struct rt_mirror *mirror);
size_t rt_page_size(void);
