/* Which counters a port has, as its driver names them, and which source gives each. */
#pragma once

#include "libcore/counter/catalogue.h"
#include "libcore/device/host.h"

struct rt_source;

/* How to read a counter from sysfs. */
struct rt_counter_file {
	const char *name; /* in the source's folder; NULL means the counter's own name */
	int (*parse)(const char *text, uint64_t *value);
	int harmless_error; /* is no fault, and does not make reads back off */
	bool optional;	    /* as in struct rt_counter */
};

struct rt_driver_counter {
	char name[RT_NAME_MAX];
	char key[RT_NAME_MAX]; /* what the source calls it, such as the name of its file */
	const struct rt_source *source;
	struct rt_counter_file file;	  /* `parse` is NULL if there is none; `name` is in `key` */
	const struct rt_pma_field *field; /* for the files of counters/ */
	bool fault_reported; /* two groups may read a file, and its fault is reported once */
};

/* What to look for, beyond the counters that cost nothing to find. */
struct rt_wishes {
	bool optional; /* what takes a query: the driver's optional counters, and ethtool's faults
			*/
	bool info;     /* the counters of class info; only for a single read */
	bool quality;  /* also the dear parts of link quality: optics, and ethtool on InfiniBand */
	const char *names; /* a comma list of names and globs of further counters, or NULL */
};

struct rt_inventory {
	struct rt_wishes wishes;
	struct rt_port_addr addr;
	char folder[sizeof("ports/4294967295/")];
	char guid[20], link_layer[16];
	char card[RT_NAME_MAX];	  /* the same for all functions of one adapter */
	int64_t dev_index;	  /* -1 where netlink cannot be used */
	char driver[RT_NAME_MAX]; /* only with wishes.info */
	/* For each leg: its index if ethtool may be asked about it, and the names that it gave. */
	unsigned ifindex[RT_MAX_LEGS];
	uint64_t all_names_digest[RT_MAX_LEGS], kept_names_digest[RT_MAX_LEGS];
	struct rt_driver_counter *natives;
	size_t n_natives;
	int error;	      /* why some counters are not in `natives`; or 0 */
	const char *unlisted; /* the folder that `error` is about, or NULL */
	bool has_folders;     /* false in a network namespace that the device is only shared with */
	bool needs_query;     /* even the usual counters take rt_inventory_complete() */
	bool has_optional;    /* rt_inventory_complete() may find more counters */
	bool lacks_ethtool;   /* it has faults there, which cannot be asked for */
	bool mlx5;
	bool flits;	/* counters/ has no bytes, though it seems to */
	bool stale_pma; /* counters/ moves once a second, and wraps */
};

/* What a source's `discover` may look at. */
struct rt_discovery {
	const struct rt_host *host;
	int device, port; /* their folders */
	struct rt_names port_entries, device_counters;
	char driver[RT_NAME_MAX]; /* of the PCI device */
};

/*
 * Asks the device nothing, so a stuck device cannot hold it up. What cannot be listed is left out
 * and sets `error`. The call itself fails only past RT_MAX_COUNTERS, or without memory.
 */
int rt_inventory_take(struct rt_inventory *inventory, struct rt_host *host,
		      const struct rt_port_addr *addr, const struct rt_wishes *wishes);
/* Adds the names that only the device can give. It may wait for as long as the device is stuck. */
void rt_inventory_complete(struct rt_inventory *inventory, int device);
/*
 * Asks the card for the port's state. A call that takes a host-wide lock may follow only if this
 * has just succeeded, since a stuck card would keep the lock. `device` is the device's folder.
 */
int rt_inventory_ask_state(const struct rt_inventory *inventory, int device, uint64_t *state);
int rt_inventory_copy(struct rt_inventory *copy, const struct rt_inventory *inventory);
void rt_inventory_free(struct rt_inventory *inventory);
const struct rt_driver_counter *rt_inventory_find(const struct rt_inventory *inventory,
						  const char *name);
/* Changes when the list of names does, or the netdev is another. */
uint64_t rt_inventory_digest(const struct rt_inventory *inventory);

/* The next few are for sources. A name that is taken or too long is skipped. `file` may be NULL. */
int rt_inventory_add(struct rt_inventory *inventory, const struct rt_source *source,
		     const char *name, const struct rt_counter_file *file);
/* The name of a leg's counter. Where there is only one leg, it is the counter's own. */
const char *rt_leg_name(const struct rt_inventory *inventory, size_t leg, const char *name,
			char buffer[RT_NAME_MAX]);
/* Whether wishes.names has this counter of a leg. */
bool rt_inventory_wishes_for(const struct rt_inventory *inventory, size_t leg, const char *name);
/* Adds each file in one of the port's folders as a number. */
int rt_inventory_add_folder(struct rt_inventory *inventory, int port, const char *folder,
			    const struct rt_source *source);
/* Notes the first `err` that is not 0. */
void rt_inventory_unlisted(struct rt_inventory *inventory, int err, const char *folder);

/* In totals.c. The mapping is NULL for a port that reports no traffic. */
const struct rt_mapping *rt_inventory_mapping(const struct rt_inventory *inventory);
bool rt_mapping_reads(const struct rt_mapping *mapping, const struct rt_source *source);
/* Finds the counters that make up the total `role`, and returns how many there are. */
size_t rt_inventory_total(const struct rt_inventory *inventory, const struct rt_mapping *mapping,
			  enum rt_role role, const struct rt_driver_counter *parts[RT_MAX_PARTS]);
