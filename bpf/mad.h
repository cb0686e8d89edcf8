/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#pragma once

#include <linux/types.h>

#define MAD_BLOCK_SIZE 72 /* holds PortCounters and PortCountersExtended */

/* The first bytes of a management datagram. */
struct mad_header {
	__u8 base_version, class, class_version, method;
	__u8 unused[12];
	__be16 attribute;
};

/* One reader thread's. The probe writes it in that thread's own system call, so nothing races. */
struct mad_slot {
	__u64 out; /* the reply's address, during the call */
	__u64 enter_ns, leave_ns;
	__u32 sequence; /* advances with each whole block */
	__u32 port;
	struct mad_header request;
	__u16 padding;
	__u32 answer_after_ns; /* from `enter_ns` to the card's interrupt; 0 if that was not seen */
	__u8 block[MAD_BLOCK_SIZE];
};

_Static_assert(sizeof(struct mad_slot) == 128, "a slot has its cache lines to itself");
