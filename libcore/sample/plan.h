/* How one port is read: its counters, and the jobs that fetch them. It is made once. */
#pragma once

#include <stdatomic.h>

#include "libcore/source/inventory.h"

enum rt_cadence {
	RT_READ_NEVER,
	RT_READ_SLOW,	 /* once a second */
	RT_READ_IF_FREE, /* every tick if it comes with the traffic totals, else slow */
	RT_READ_TICK,
};

/* Asked about every counter that a port has. */
typedef enum rt_cadence rt_want_fn(void *context, const struct rt_counter *counter);

struct rt_retry {
	unsigned failures;
	uint64_t at;
};

/* A native counter, as a job reads it. */
struct rt_input {
	const struct rt_driver_counter *native;
	const struct rt_pma_field *field;
	int (*parse)(const char *text, uint64_t *value);
	char path[RT_NAME_MAX + 32];
	int fd; /* stays open for the files of every tick */
	uint64_t value;
	bool ok, ever_ok; /* in the latest read, and in any */
	bool starved;	  /* the latest try failed for want of descriptors or memory */
	struct rt_retry retry;
	_Atomic int error; /* the first one, for the merger to report */
	bool reported;
};

/* A counter of the port: the sum of some of its job's inputs. */
struct rt_output {
	uint16_t id, n_parts, parts[RT_MAX_PARTS];
	bool twins; /* it is no sum: the parts are one counter, in 32 bits and in 64 */
};

enum rt_read_method {
	RT_METHOD_UNREAD,
	RT_METHOD_FILES,
	RT_METHOD_PROBE,
	RT_METHOD_NETLINK,
	RT_METHOD_OWN
};

/* Counters that one source can give in one go, on one schedule. */
struct rt_read_group {
	enum rt_source source;
	enum rt_lane lane;
	struct rt_input *inputs;
	struct rt_output *outputs;
	uint16_t *order; /* the inputs, as their source lists them */
	size_t n_inputs, n_outputs;
	uint64_t due;			/* for a slow job, or one that waits out a cache */
	struct rt_retry retry;		/* of the call that fetches them all */
	bool ran;			/* for the sample in hand */
	uint64_t stamp, uncertainty_ns; /* of the latest read, whose values were true within
					   `uncertainty_ns` of it */
	struct rt_helper *helper;	/* that is reading it now, if the reader is not */
	_Atomic int method;		/* enum rt_read_method, of the latest read */
};

struct rt_plan {
	struct rt_inventory inventory;
	const struct rt_mapping *mapping;
	struct rt_port *port;
	char folder[sizeof("ports/4294967295/")];
	struct rt_read_group *groups;
	size_t n_groups;
	uint64_t refresh_ns; /* how often the traffic source moves; 0 if it is always fresh */
};

struct rt_plan_options {
	rt_want_fn *want;
	void *context;
	bool rxe_bytes; /* Soft-RoCE's bytes are being counted */
	bool blocks;	/* counters/ may come in blocks */
	bool once;
};

/* Takes over `inventory`, even on failure. */
int rt_plan_make(struct rt_plan *plan, struct rt_inventory *inventory, const struct rt_host *host,
		 const struct rt_plan_options *options);
void rt_plan_free(struct rt_plan *plan);
/* What the plan would ask of BPF. */
bool rt_plan_needs_rxe_bytes(const struct rt_inventory *inventory,
			     const struct rt_plan_options *options);
bool rt_plan_reads(const struct rt_plan *plan, enum rt_source source);
