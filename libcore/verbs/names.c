#include "libcore/verbs/names.h"

#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>

/* The kernel's types for queue pairs that a driver makes for itself. */
#define FIRST_RESERVED_TYPE 0x1000
#define LAST_RESERVED_TYPE 0x1009

const char *rt_qp_state_name(uint64_t state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return RT_NAME_OF(names, state);
}

const char *rt_qp_type_name(uint64_t type)
{
	static const char *const names[] = { "SMI",	"GSI",	  "RC",
					     "UC",	"UD",	  [8] = "RAW_PACKET",
					     "XRC_INI", "XRC_TGT" };

	if (type == IBV_QPT_DRIVER || (type >= FIRST_RESERVED_TYPE && type <= LAST_RESERVED_TYPE))
		return "DRIVER";
	return RT_NAME_OF(names, type);
}

const char *rt_event_name(uint64_t kind)
{
	static const char *const names[] = { "qp_create", "qp_modify", "qp_destroy",
					     "mr_reg",	  "mr_dereg",  "cm",
					     "async",	  "lost",      "cq_create" };

	return RT_NAME_OF(names, kind);
}

/* The kernel's enum ib_event_type has the same numbers as libibverbs's enum ibv_event_type. */
static const char *async_name(uint64_t event)
{
#define EVENT(name) [IBV_EVENT_##name] = #name
	static const char *const names[] = {
		EVENT(CQ_ERR),
		EVENT(QP_FATAL),
		EVENT(QP_REQ_ERR),
		EVENT(QP_ACCESS_ERR),
		EVENT(COMM_EST),
		EVENT(SQ_DRAINED),
		EVENT(PATH_MIG),
		EVENT(PATH_MIG_ERR),
		EVENT(DEVICE_FATAL),
		EVENT(PORT_ACTIVE),
		EVENT(PORT_ERR),
		EVENT(LID_CHANGE),
		EVENT(PKEY_CHANGE),
		EVENT(SM_CHANGE),
		EVENT(SRQ_ERR),
		EVENT(SRQ_LIMIT_REACHED),
		EVENT(QP_LAST_WQE_REACHED),
		EVENT(CLIENT_REREGISTER),
		EVENT(GID_CHANGE),
		EVENT(WQ_FATAL),
	};

	return RT_NAME_OF(names, event);
}

void rt_socket_address(char *text, const void *sockaddr, size_t length)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address = { 0 };
	char host[INET6_ADDRSTRLEN];

	memcpy(&address, sockaddr, MIN(length, sizeof(address)));
	text[0] = '\0';
	if (address.v4.sin_family == AF_INET)
		sprintf(text, "%s:%u", inet_ntop(AF_INET, &address.v4.sin_addr, host, sizeof(host)),
			ntohs(address.v4.sin_port));
	else if (address.v6.sin6_family == AF_INET6)
		sprintf(text, "[%s]:%u",
			inet_ntop(AF_INET6, &address.v6.sin6_addr, host, sizeof(host)),
			ntohs(address.v6.sin6_port));
}

void rt_peer_address(char *text, const uint8_t *gid, uint32_t lid)
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	text[0] = '\0';
	if (IN6_IS_ADDR_V4MAPPED(&address))
		inet_ntop(AF_INET, gid + 12, text, RT_ADDRESS_MAX);
	else if (!IN6_IS_ADDR_UNSPECIFIED(&address))
		inet_ntop(AF_INET6, gid, text, RT_ADDRESS_MAX);
	else if (lid)
		sprintf(text, "lid %u", lid);
}

/* A positive status is the peer's reason for a rejection, which librdmacm calls ECONNREFUSED. */
int rt_event_errno(const struct trace_event *event)
{
	return event->error > 0 ? ECONNREFUSED : -event->error;
}

static void describe_modify(const struct trace_event *event, FILE *out)
{
	const char *from = rt_qp_state_name(event->modify.from),
		   *to = rt_qp_state_name(event->modify.to);
	char peer[RT_ADDRESS_MAX];

	fprintf(out, "%s->%s", from ? from : "?", to ? to : "?");
	rt_peer_address(peer, event->modify.peer_gid, event->modify.peer_lid);
	if (peer[0])
		fprintf(out, " peer %s", peer);
	if (event->modify.peer_qpn != TRACE_UNKNOWN)
		fprintf(out, " qpn %u", event->modify.peer_qpn);
}

static void describe_connection(const struct trace_event *event, FILE *out)
{
	const char *name = rdma_event_str((enum rdma_cm_event_type)event->code),
		   *prefix = "RDMA_CM_EVENT_";
	char ours[RT_ADDRESS_MAX], theirs[RT_ADDRESS_MAX];

	rt_socket_address(ours, event->addresses[0], TRACE_ADDRESS_SIZE);
	rt_socket_address(theirs, event->addresses[1], TRACE_ADDRESS_SIZE);
	fprintf(out, "%s %s -> %s",
		name + (strncmp(name, prefix, strlen(prefix)) ? 0 : strlen(prefix)),
		ours[0] ? ours : "?", theirs[0] ? theirs : "?");
	if (event->error > 0)
		fprintf(out, " reason %d", event->error);
}

static bool has_long_detail(uint32_t kind)
{
	return kind == TRACE_QP_MODIFY || kind == TRACE_CM || kind == TRACE_ASYNC ||
	       kind == TRACE_LOST;
}

void rt_event_detail(const struct trace_event *event, char *text, size_t size)
{
	FILE *out;

	/* Creations and registrations come by the thousand, so they avoid fmemopen(). */
	rt_copy(text, size, event->kind == TRACE_MR_REG && event->code ? "dmabuf" : "");
	if (event->kind == TRACE_QP_CREATE && rt_qp_type_name(event->code))
		rt_copy(text, size, rt_qp_type_name(event->code));
	if (!has_long_detail(event->kind) ||
	    !(out = fmemopen(memset(text, 0, size), size - 1, "w")))
		return;
	if (event->kind == TRACE_QP_MODIFY)
		describe_modify(event, out);
	else if (event->kind == TRACE_CM)
		describe_connection(event, out);
	else if (event->kind == TRACE_LOST)
		fprintf(out, "%llu events", (unsigned long long)event->bytes);
	else if (async_name(event->code))
		fprintf(out, "%s (%s)", async_name(event->code),
			ibv_event_type_str((enum ibv_event_type)event->code));
	else
		fprintf(out, "event %u", event->code);
	fclose(out);
}
