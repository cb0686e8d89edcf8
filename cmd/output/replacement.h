/* Replaces a file whole or not at all, and keeps its mode, owner and ACL. */
#pragma once

#include "libcore/util/base.h"

struct replacement {
	char *target;	 /* where the symbolic links lead; NULL until opened */
	char *temporary; /* the new file's name, until it is renamed; or NULL */
	bool is_private; /* the new file has mode 600 until it takes the old file's mode */
};

/* The path that `path` leads to, whether or not a file is there. The caller frees it. */
char *follow_links(const char *path);
/* Calls open() on the folder that holds `path`. */
int open_folder_of(const char *path, int flags, mode_t mode);

/* Returns a descriptor for the new contents, or -1 with errno. */
int replacement_open(struct replacement *replacement, const char *path);
/* Renames the new file over the old, and warns of attributes that are lost. Returns 0 or -errno. */
int replacement_install(struct replacement *replacement, int fd);
/* Removes the new file, unless it was installed. */
void replacement_free(struct replacement *replacement);
