/* This machine's ports, for a command: the sampler, its messages, and -d and -c. */
#pragma once

#include "cmd/cond/conditions.h"
#include "libcore/sample/sampler.h"

#define TIMED_OUT "did not answer within --timeout, so its values are unknown"
#define NO_DEVICE_HELP "is its driver loaded? In a container, mount the host's /sys and use --sysfs"

struct live {
	const struct options *options;
	struct conditions *conditions; /* set after live_open(), for rows that cannot show a gap;
					  may be NULL */
	struct rt_host host;
	struct rt_sampler *sampler;
	struct rt_stream *stream;
	struct rt_sampler_config config;
	bool has_traffic;	/* some port offers one of the five totals */
	bool allow_no_match;	/* set before live_open(): a name may match nothing */
	size_t host_ports;	/* selected or not */
	bool quiet;		/* counters are not what the command is after */
	bool partial_last_tick; /* -d ends between two ticks */
	bool over;		/* -d or -c has run out */
	uint64_t ticks, last_tick, end, wait_until;
};

/* Opens the host, and checks that each name in the selection matches a port. */
int live_open_selected(struct rt_host *host, const struct options *options);
/* Complains of a name that matches none of `addrs`, and lists them. */
int check_selection(const struct options *options, const struct rt_port_addrs *addrs);

/*
 * The caller sets `ticks` to 1 if the first and the last sample must have every counter, and
 * `want`, `context`, `once` and `with_optional_counters`. live_close() is due in any case.
 */
int live_open(struct live *live, const struct options *options,
	      const struct rt_sampler_config *config);
/* For commands that follow traffic: there must be a port, with a total unless `any_counter`. */
int live_require_traffic(const struct live *live, bool any_counter);
/* As next() of a stream, but an error has been reported. Waits 200 ms at most. */
int live_next(struct live *live, struct rt_item *item, uint64_t deadline);
/* Ends the stream with a last sample of everything, unless -c or -d has just done so. */
void live_finish(struct live *live);
/* At the end: returns whether ports may have been missed, which leaves gates undecided. */
bool live_check_scan(const struct live *live, struct conditions *conditions);
/* Says which source serves each port. With -v, live_next() does so after the baseline. */
void live_explain(const struct live *live);
void live_close(struct live *live);
