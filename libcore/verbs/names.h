/* Text for the states, types, events and addresses that the kernel gives as numbers. */
#pragma once

#include <netinet/in.h>

#include "bpf/trace.h"
#include "libcore/util/base.h"

#define RT_ADDRESS_MAX (INET6_ADDRSTRLEN + 8)

/* These give NULL for a number that has no name. */
const char *rt_qp_state_name(uint64_t state);
const char *rt_qp_type_name(uint64_t type);
const char *rt_event_name(uint64_t kind);

/* `text` has RT_ADDRESS_MAX bytes, and is empty if there is no address. A GID wins over a LID. */
void rt_socket_address(char *text, const void *sockaddr, size_t length);
void rt_peer_address(char *text, const uint8_t *gid, uint32_t lid);

/* The errno of a failed call or connection, or 0. */
int rt_event_errno(const struct trace_event *event);
void rt_event_detail(const struct trace_event *event, char *text, size_t size);
