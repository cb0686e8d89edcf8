/* A source is one way to find and read counters: a table of operations, in a file of its own. */
#pragma once

#include <stdio.h>

#include "libcore/source/group.h"
#include "libcore/util/thread.h"

/* In the order of discovery, which is the order of a port's counters. */
#define RT_SOURCES(X)      \
	X(link)            \
	X(facts)           \
	X(pma)             \
	X(pma_traffic)     \
	X(hw_counters)     \
	X(device_counters) \
	X(counters_ext)    \
	X(uncounted)       \
	X(hwmon)           \
	X(aer)             \
	X(netdev)          \
	X(ethtool)         \
	X(fec)             \
	X(down_reason)     \
	X(module)          \
	X(rxe)

/* How a source was last read: not at all, from sysfs files, or by its own `read`. */
enum rt_read_method {
	RT_METHOD_UNREAD,
	RT_METHOD_FILES,
	RT_METHOD_OWN
};

/* From `read`: this time, the counters must come from their files. */
#define RT_USE_FILES 1

/* Only `name`, `label`, and `discover` or `query` are required. Operations return 0 or -errno. */
struct rt_source {
	const char *name;  /* for struct rt_mapping */
	const char *label; /* what -v calls the source's counters */
	const char *via;   /* and what it calls the way that `read` fetches them */
	/*
	 * The source's name space: `prefix` goes before each of its names. The sources without one
	 * share the kernel's name space, where a name that comes again is the same counter.
	 */
	const char *prefix;
	const char *folder; /* of its files, from the device's folder or from the port's */
	bool in_port;
	bool gives_totals; /* a counter named as a total is that total, if the mapping has none */
	enum rt_cost cost;

	/* Calls rt_inventory_add() for each counter. It must not wait for the device. */
	int (*discover)(struct rt_inventory *inventory, const struct rt_discovery *at);
	/* Adds the counters that only the device can name. It may wait, on a thread of its own. */
	int (*query)(struct rt_inventory *inventory);
	/* Amends `counter`, which the catalogue has filled in from its name. */
	void (*describe)(const struct rt_inventory *inventory,
			 const struct rt_driver_counter *native, struct rt_counter *counter);
	/* Runs when a first counter is wanted. After an error, the port goes without them all. */
	int (*open)(struct rt_source_handle *handle);
	/* Names the thread that is about to read the port. */
	void (*start)(struct rt_source_handle *handle, struct rt_thread *reader);
	/*
	 * Fetches a group in one call, and passes each value to rt_input_set(). It may set the
	 * group's `stamp` and `uncertainty_ns`. Inputs that it leaves out are read from their
	 * files.
	 */
	int (*read)(struct rt_source_handle *handle, struct rt_read_group *group);
	/* How far apart two reads of the source's files must be to get past a cache. */
	uint64_t (*cache_ns)(const struct rt_source_handle *handle);
	/* Gives up what the port shares with others. A read may still be stuck in the device. */
	void (*stop)(struct rt_source_handle *handle);
	/* Frees `state`, once no read is left. */
	void (*close)(struct rt_source_handle *handle);
	/* Adds " (REASON)" to what -v says of the latest read, or of a failed `open`. */
	void (*explain)(const struct rt_source_handle *handle, enum rt_read_method method,
			FILE *out);
};

#define RT_DECLARE_SOURCE(name) extern const struct rt_source rt_source_##name;
#define RT_SOURCE_ADDRESS(name) &rt_source_##name,
RT_SOURCES(RT_DECLARE_SOURCE)
static const struct rt_source *const rt_all_sources[] = { RT_SOURCES(RT_SOURCE_ADDRESS) };

/* The BPF programs that all ports share. They are loaded at first use. */
struct rt_probes {
	const char *why_off; /* NULL if BPF is to be tried */
	struct rt_mad_probe *mad;
	struct rt_rxe_probe *rxe;
	int mad_error, rxe_error;
	size_t mad_users;
	bool mad_hooked; /* since the latest port came, whose driver may have just been loaded */
};

/* One source, as one port uses it. */
struct rt_source_handle {
	const struct rt_source *source;
	struct rt_sources *port;
	int dir; /* where its paths start: the device's folder, unless `open` changes it */
	enum rt_cost cost; /* the source's, unless `open` changes it */
	int open_error;
	_Atomic int method; /* enum rt_read_method, of the latest read */
	_Atomic int why_files;
	void *state; /* this and `why_files` are the source's own */
};

/* One port's sources. The caller fills in the first five fields, and then does not move it. */
struct rt_sources {
	const struct rt_inventory *inventory;
	const struct rt_root *root;
	struct rt_probes *probes;
	bool streaming; /* there will be more than one sample */
	unsigned extra_retries;

	int device; /* its folder, which follows a rename; or -errno, which every read then gets */
	struct rt_source_handle handles[RT_COUNT(rt_all_sources)];
	size_t n_handles;
	struct rt_netlink *netlink; /* see rt_sources_netlink() */
	_Atomic uint32_t faults;    /* advances when an input first fails */
	_Atomic bool outdated;	    /* a source has found that the port has other counters now */
	_Atomic uint32_t removed;   /* the device has answered that it is gone */
};

void rt_sources_open(struct rt_sources *sources);
/* Opens `source` at first use. Returns NULL if that failed. */
struct rt_source_handle *rt_sources_use(struct rt_sources *sources, const struct rt_source *source);
/* The RDMA netlink socket that the reader thread's sources share. It is opened at first use. */
int rt_sources_netlink(struct rt_sources *sources, struct rt_netlink **netlink);
/* Whether `source` was wanted and could not be opened. */
bool rt_sources_lack(const struct rt_sources *sources, const struct rt_source *source);
void rt_sources_start(struct rt_sources *sources, struct rt_thread *reader);
void rt_sources_stop(struct rt_sources *sources);
void rt_sources_close(struct rt_sources *sources);
void rt_sources_explain(const struct rt_sources *sources, char *text, size_t size);

void rt_probes_init(struct rt_probes *probes, const char *why_off);
void rt_probes_close(struct rt_probes *probes);
/* Prints " (REASON)" for a probe that gave nothing. */
void rt_probes_explain(const struct rt_probes *probes, int error, FILE *out);
