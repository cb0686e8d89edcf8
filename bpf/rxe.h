/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#pragma once

#include <linux/types.h>

#define RXE_MAX_DEVICES 1024

/* Transport headers, payload, padding and checksum: what both ends of a link agree on. */
struct rxe_bytes {
	__u64 tx, rx;
};
