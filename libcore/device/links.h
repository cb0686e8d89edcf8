/* What kind of port an RDMA port is, and which netdevs and cables carry it. */
#pragma once

#include <net/if.h>

#include "libcore/device/sysfs.h"

#define RT_MAX_LEGS 8

struct rt_links {
	enum rt_port_type type;
	/* The netdevs that have a cable each: a bond's legs, or the one below a VLAN. */
	char legs[RT_MAX_LEGS][IF_NAMESIZE];
	size_t n_legs;
	char function[RT_NAME_MAX]; /* its name on the bus; empty for a software device */
	bool has_traffic;	    /* its counters/ are not a repeat of another port's */
	bool has_device_counters;   /* it stands for its device too */
	bool uplink;		    /* of a device in switchdev mode */
	bool shares_cable;	    /* it is a virtual function whose parent is in sight */
};

struct rt_port_addr;

/*
 * Fills in `links` and `netdev` for all the ports of one device, whose folder is `dir`. It reads
 * nothing that asks the card or takes a lock.
 */
void rt_find_links(const struct rt_root *root, int dir, struct rt_port_addr *ports, size_t count);
