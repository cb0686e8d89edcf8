#include "cmd/output/replacement.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cmd/cli/log.h"

#define MAX_LINKS 40 /* as in the kernel */
#define ACL_ATTRIBUTE "system.posix_acl_access"

char *follow_links(const char *path)
{
	char *followed = xcheck(strdup(path)), target[PATH_MAX];

	for (int links = 0; links < MAX_LINKS; links++) {
		ssize_t length = readlink(followed, target, sizeof(target));
		const char *slash = strrchr(followed, '/');
		char *next;

		if (length <= 0)
			break;
		next = xasprintf("%.*s%.*s",
				 slash && *target != '/' ? (int)(slash + 1 - followed) : 0,
				 followed, (int)length, target);
		free(followed);
		followed = next;
	}
	return followed;
}

int open_folder_of(const char *path, int flags, mode_t mode)
{
	char *copy = xcheck(strdup(path));
	int fd = open(dirname(copy), flags | O_CLOEXEC, mode);

	free(copy);
	return fd;
}

static char *temporary_name(const char *target)
{
	/* The name must not end in .prom or .json, or a collector would pick the file up. */
	return xasprintf("%s.%d.%llx~", target, getpid(),
			 (unsigned long long)(rt_now() & 0xffffff));
}

static mode_t first_mode(const struct replacement *replacement)
{
	return replacement->is_private ? S_IRUSR | S_IWUSR : DEFFILEMODE;
}

static int open_named(struct replacement *replacement)
{
	char *name = temporary_name(replacement->target);
	int fd = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, first_mode(replacement));

	if (fd >= 0)
		replacement->temporary = name;
	else
		free(name);
	return fd;
}

int replacement_open(struct replacement *replacement, const char *path)
{
	struct stat st;
	bool exists = stat(path, &st) == 0;
	int fd;

	/* Do not follow a link that the kernel refuses to follow, such as another user's in /tmp.
	 */
	if (!exists && errno != ENOENT)
		return -1;
	*replacement = (struct replacement){ .target = follow_links(path), .is_private = exists };
	/* A file without a name leaves nothing behind if we are killed; NFS has no such files. */
	fd = open_folder_of(replacement->target, O_TMPFILE | O_RDWR, first_mode(replacement));
	return fd >= 0 ? fd : open_named(replacement);
}

/* The first linkat() needs /proc, and the second needs privilege before Linux 6.10. */
static bool give_name(struct replacement *replacement, int fd)
{
	char *name = temporary_name(replacement->target), link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0 ||
	    linkat(fd, "", AT_FDCWD, name, AT_EMPTY_PATH) == 0)
		replacement->temporary = name;
	else
		free(name);
	return replacement->temporary;
}

static int copy_contents(int to, int from)
{
	off_t offset = 0;
	ssize_t copied;

	while ((copied = sendfile(to, from, &offset, INT_MAX)) != 0)
		if (copied < 0 && errno != EINTR)
			return rt_errno();
	return 0;
}

/* With an ACL, the mode's group bits are a mask. Copied without the ACL, they could grant more. */
static bool copy_acl(int fd, const char *path)
{
	char *acl = xcalloc(XATTR_SIZE_MAX, 1);
	ssize_t length = getxattr(path, ACL_ATTRIBUTE, acl, XATTR_SIZE_MAX);
	bool copied = length <= 0 || fsetxattr(fd, ACL_ATTRIBUTE, acl, (size_t)length, 0) == 0;

	if (length <= 0)
		fremovexattr(fd, ACL_ATTRIBUTE); /* the folder's default ACL */
	free(acl);
	return copied;
}

static void copy_permissions(int fd, const char *path, const struct stat *old)
{
	mode_t mode = old->st_mode & ACCESSPERMS;
	mode_t special = old->st_mode & (S_ISUID | S_ISGID | S_ISVTX); /* chown() clears these */
	struct stat now;
	bool group_kept = fchown(fd, (uid_t)-1, old->st_gid) == 0 ||
			  (fstat(fd, &now) == 0 && now.st_gid == old->st_gid);

	/* The old group's rights must not pass to another group, which gets no more than others. */
	if (!group_kept || !copy_acl(fd, path))
		mode = (mode & ~(mode_t)S_IRWXG) | (mode & (mode & S_IRWXO) << 3);
	fchmod(fd, mode);
	/* The owner comes last, since we may have no right to change a file that we gave away. */
	if (fchown(fd, old->st_uid, (gid_t)-1) == 0 && group_kept && special)
		fchmod(fd, mode | special);
}

static void warn_of_changes(int fd, const char *path, const struct stat *old)
{
	struct stat now;

	if (fstat(fd, &now) == 0 &&
	    (now.st_uid != old->st_uid || now.st_gid != old->st_gid || now.st_mode != old->st_mode))
		log_warn("cannot keep owner %u:%u and mode %o of %s; it now has %u:%u and %o",
			 old->st_uid, old->st_gid, old->st_mode & ALLPERMS, path, now.st_uid,
			 now.st_gid, now.st_mode & ALLPERMS);
	/* Writing in place would keep the links, but a reader could then see half a file. */
	if (old->st_nlink > 1)
		log_warn("%s had other hard links, which keep the old contents", path);
}

static mode_t default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return DEFFILEMODE & ~mask;
}

static int install_named(struct replacement *replacement, int fd)
{
	struct stat old;
	bool exists = stat(replacement->target, &old) == 0;

	if (exists)
		copy_permissions(fd, replacement->target, &old);
	else if (replacement->is_private)
		fchmod(fd, default_mode());
	if (rename(replacement->temporary, replacement->target))
		return rt_errno();
	free(replacement->temporary);
	replacement->temporary = NULL;
	if (exists)
		warn_of_changes(fd, replacement->target, &old);
	return 0;
}

static int install_copy(struct replacement *replacement, int fd)
{
	int copy = open_named(replacement), err;

	if (copy < 0)
		return rt_errno();
	err = copy_contents(copy, fd);
	if (!err)
		err = fsync(copy) ? rt_errno() : install_named(replacement, copy);
	close(copy);
	return err;
}

int replacement_install(struct replacement *replacement, int fd)
{
	/* fsync() is slow, so it comes before the file has a name that SIGKILL would leave behind.
	 */
	if (fsync(fd))
		return rt_errno();
	return replacement->temporary || give_name(replacement, fd) ?
		       install_named(replacement, fd) :
		       install_copy(replacement, fd);
}

void replacement_free(struct replacement *replacement)
{
	if (replacement->temporary)
		unlink(replacement->temporary);
	free(replacement->temporary);
	free(replacement->target);
	*replacement = (struct replacement){ 0 };
}
