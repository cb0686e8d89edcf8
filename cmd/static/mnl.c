/*
 * Only for `make static`, where the distribution has no libmnl.a (Debian has none): the libmnl
 * functions that libcore calls, each with only the behaviour that libcore needs.
 */
#include <libmnl/libmnl.h>

#include "libcore/util/base.h"

struct mnl_socket {
	int fd;
};

struct mnl_socket *mnl_socket_open2(int bus, int flags)
{
	struct mnl_socket *own = malloc(sizeof(*own));

	if (own && (own->fd = socket(AF_NETLINK, SOCK_RAW | flags, bus)) >= 0)
		return own;
	free(own);
	return NULL;
}

int mnl_socket_bind(struct mnl_socket *nl, unsigned groups, pid_t pid)
{
	struct sockaddr_nl address = { AF_NETLINK, 0, (uint32_t)pid, groups };

	return bind(nl->fd, (struct sockaddr *)&address, sizeof(address));
}

int mnl_socket_close(struct mnl_socket *nl)
{
	int result = close(nl->fd);

	free(nl);
	return result;
}

ssize_t mnl_socket_sendto(const struct mnl_socket *nl, const void *req, size_t siz)
{
	return send(nl->fd, req, siz, 0);
}

ssize_t mnl_socket_recvfrom(const struct mnl_socket *nl, void *buf, size_t siz)
{
	ssize_t length = recv(nl->fd, buf, siz, MSG_TRUNC);

	if (length <= (ssize_t)siz)
		return length;
	errno = ENOSPC;
	return -1;
}

struct nlmsghdr *mnl_nlmsg_put_header(void *buf)
{
	*(struct nlmsghdr *)buf = (struct nlmsghdr){ .nlmsg_len = NLMSG_HDRLEN };
	return buf;
}

void *mnl_nlmsg_put_extra_header(struct nlmsghdr *nlh, size_t size)
{
	nlh->nlmsg_len += (uint32_t)NLMSG_ALIGN(size);
	return (char *)nlh + nlh->nlmsg_len - NLMSG_ALIGN(size);
}

bool mnl_nlmsg_ok(const struct nlmsghdr *nlh, int len)
{
	return len >= NLMSG_HDRLEN && nlh->nlmsg_len >= NLMSG_HDRLEN &&
	       nlh->nlmsg_len <= (unsigned)len;
}

struct nlmsghdr *mnl_nlmsg_next(const struct nlmsghdr *nlh, int *len)
{
	*len -= (int)NLMSG_ALIGN(nlh->nlmsg_len);
	return (void *)((char *)nlh + NLMSG_ALIGN(nlh->nlmsg_len));
}

void *mnl_nlmsg_get_payload(const struct nlmsghdr *nlh)
{
	return (char *)nlh + NLMSG_HDRLEN;
}

size_t mnl_nlmsg_get_payload_len(const struct nlmsghdr *nlh)
{
	return nlh->nlmsg_len - NLMSG_HDRLEN;
}

uint16_t mnl_attr_get_type(const struct nlattr *attr)
{
	return (uint16_t)(attr->nla_type & NLA_TYPE_MASK);
}

void *mnl_attr_get_payload(const struct nlattr *attr)
{
	return (void *)(attr + 1);
}

uint16_t mnl_attr_get_payload_len(const struct nlattr *attr)
{
	return (uint16_t)(attr->nla_len - sizeof(*attr));
}

bool mnl_attr_ok(const struct nlattr *attr, int len)
{
	return len >= (int)sizeof(*attr) && attr->nla_len >= sizeof(*attr) && attr->nla_len <= len;
}

struct nlattr *mnl_attr_next(const struct nlattr *attr)
{
	return (void *)((char *)attr + NLMSG_ALIGN(attr->nla_len));
}

void mnl_attr_put(struct nlmsghdr *nlh, uint16_t type, size_t len, const void *data)
{
	struct nlattr *attr = (void *)((char *)nlh + nlh->nlmsg_len);

	*attr = (struct nlattr){ (uint16_t)(sizeof(*attr) + len), type };
	memcpy(attr + 1, data, len);
	nlh->nlmsg_len += NLMSG_ALIGN(attr->nla_len);
}

void mnl_attr_put_u8(struct nlmsghdr *nlh, uint16_t type, uint8_t data)
{
	mnl_attr_put(nlh, type, sizeof(data), &data);
}

void mnl_attr_put_u32(struct nlmsghdr *nlh, uint16_t type, uint32_t data)
{
	mnl_attr_put(nlh, type, sizeof(data), &data);
}

void mnl_attr_put_strz(struct nlmsghdr *nlh, uint16_t type, const char *data)
{
	mnl_attr_put(nlh, type, strlen(data) + 1, data);
}

struct nlattr *mnl_attr_nest_start(struct nlmsghdr *nlh, uint16_t type)
{
	struct nlattr *nest = mnl_nlmsg_put_extra_header(nlh, sizeof(*nest));

	nest->nla_type = type | NLA_F_NESTED;
	return nest;
}

void mnl_attr_nest_end(struct nlmsghdr *nlh, struct nlattr *start)
{
	start->nla_len = (uint16_t)((char *)nlh + nlh->nlmsg_len - (char *)start);
}

#define GETTER(name, type)                               \
	type name(const struct nlattr *attr)             \
	{                                                \
		type value;                              \
                                                         \
		memcpy(&value, attr + 1, sizeof(value)); \
		return value;                            \
	}

GETTER(mnl_attr_get_u8, uint8_t)
GETTER(mnl_attr_get_u16, uint16_t)
GETTER(mnl_attr_get_u32, uint32_t)
GETTER(mnl_attr_get_u64, uint64_t)
