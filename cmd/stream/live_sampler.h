/* Runs the sampler for a command: applies its options, such as -d and -c, and prints warnings. */
#pragma once

#include "cmd/cond/fail_if.h"
#include "libcore/sample/sampler.h"

#define TIMED_OUT "did not answer within --timeout, so its values are unknown"
#define NO_DEVICE_HELP "is its driver loaded? In a container, mount the host's /sys and use --sysfs"

#define LIVE_MAX_WAIT_NS (200 * RT_MS) /* bounds the delay if a signal comes just before a wait */

/* What a command asks of the sampler, beside its options. */
struct live_request {
	rt_want_fn *want;
	void *context;
	uint64_t timeout_ns; /* 0 for that of --timeout */
	bool once;
	bool full_ends;		 /* the first and the last sample must have every counter */
	struct rt_wishes wishes; /* its `names` are worked out from the next two and the options */
	const struct conditions *conditions;
	struct table fields;
};

struct live {
	const struct options *options;
	struct conditions *conditions; /* is told of gaps that rows cannot show; may be NULL */
	struct rt_host host;
	struct rt_sampler *sampler;
	struct live_request request;
	struct rt_sampler_config config;
	char *wished_names;
	bool has_traffic;	/* some port offers one of the five totals */
	bool allow_no_match;	/* set before live_open(): a name may match nothing */
	size_t host_ports;	/* selected or not */
	bool quiet;		/* do not warn of ports that have no counters */
	bool partial_last_tick; /* -d ends between two ticks */
	bool over;		/* -d or -c has run out */
	bool ended;		/* the stream has given its last sample */
	uint64_t ticks;		/* so far, for -c */
	uint64_t last_tick;	/* of a -d that ends on a tick; otherwise 0 */
	uint64_t end_ns;	/* of -d */
};

struct live_consumer {
	void (*take)(void *context, const struct rt_item *item);
	/* Called after each tick, and with `idle` after `wait_ns` without a tick. May be NULL. */
	bool (*go_on)(void *context, bool idle);
	void *context;
	uint64_t wait_ns;
};

/* Opens the host, and checks that each name in the selection matches a port. */
int live_open_selected(struct rt_host *host, const struct options *options);
/* Complains of a name that matches none of `addrs`, and lists them. */
int check_selection(const struct options *options, const struct rt_port_addrs *addrs);

/* live_close() is due even if this fails. Set `conditions` and `quiet` afterwards. */
int live_open(struct live *live, const struct options *options, const struct live_request *request);
/* For commands that follow traffic: there must be a port, with a total unless `any_counter`. */
int live_require_traffic(const struct live *live, bool any_counter);
/* Feeds the consumer until the stream ends or go_on() returns false. Returns a status. */
int live_follow(struct live *live, const struct live_consumer *consumer);
/* Ends the stream with a last sample of everything, unless -c or -d has just done so. */
void live_finish(struct live *live);
/* At the end: returns whether ports may have been missed, which leaves gates undecided. */
bool live_check_scan(const struct live *live, struct conditions *conditions);
/* Says which source serves each port. With -v, live_follow() does so after the baseline. */
void live_explain(const struct live *live);
void live_close(struct live *live);
