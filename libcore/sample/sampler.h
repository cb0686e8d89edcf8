/* Reads the selected ports side by side, and yields their samples by tick and then by port. */
#pragma once

#include "libcore/counter/stream.h"
#include "libcore/sample/plan.h"

struct rt_sampler;

/* Every mode begins with tick 0, the baseline, which reads every counter. */
enum rt_sampler_mode {
	RT_MODE_ONCE,	      /* only the baseline */
	RT_MODE_PERIODIC,     /* then a tick in each interval */
	RT_MODE_BACK_TO_BACK, /* then each port at its own pace, and in order only within a port */
};

struct rt_sampler_config {
	enum rt_sampler_mode mode;
	struct rt_selection selection;
	rt_want_fn *want; /* called from open() and next(), for each port that they find */
	void *context;
	uint64_t interval_ns;	/* of RT_MODE_PERIODIC; 0 in the other modes */
	uint64_t last_tick;	/* it reads every counter and ends the stream; 0 for no end */
	uint64_t timeout_ns;	/* how long a device may take over the last tick, or the only one */
	unsigned extra_retries; /* more failures in a row than usual before backing off */
	struct rt_wishes wishes; /* with `info`, management ports are listed too, but not read */
	bool wait_for_baseline;	 /* give slow ports RT_MAX_BASELINE_NS to answer tick 0 */
	bool bpf;
};

/* Why a port lacks something that it could have. */
enum rt_lack {
	RT_LACKS_NOTHING,
	RT_LACKS_NAMES,	    /* not all its counters could be listed; see its inventory's `error` */
	RT_LACKS_FOLDERS,   /* the device is only shared with this network namespace */
	RT_LACKS_ETHTOOL,   /* its netdev is in another network namespace */
	RT_LACKS_RXE_BYTES, /* Soft-RoCE, without BPF */
};

/* `host` and the strings of `config` must outlive the sampler. Reading starts with next(). */
int rt_sampler_open(struct rt_sampler **sampler, struct rt_host *host,
		    const struct rt_sampler_config *config);
struct rt_stream *rt_sampler_stream(struct rt_sampler *sampler);
/*
 * A descriptor to poll, or -errno. Get it before calling next(). Once next() has returned -EAGAIN,
 * it becomes readable when next() is worth calling again. Do not read or close it.
 */
int rt_sampler_fd(struct rt_sampler *sampler);

enum rt_window_edge {
	RT_WINDOW_START, /* read as a baseline is */
	RT_WINDOW_END,	 /* read as a last tick is, which waits for cached values to be replaced */
};

/*
 * Brings the next tick forward to now, makes it read every counter, and returns its number. Later
 * ticks count from it. Only for RT_MODE_PERIODIC, and not again until that tick has been given.
 */
uint64_t rt_sampler_full_sample(struct rt_sampler *sampler, enum rt_window_edge edge);
/* Ends the stream after one more tick, taken now and of every counter. */
void rt_sampler_finish(struct rt_sampler *sampler);

size_t rt_sampler_ports(const struct rt_sampler *sampler);
struct rt_port *rt_sampler_port(const struct rt_sampler *sampler, size_t index);
enum rt_lack rt_sampler_lack(const struct rt_sampler *sampler, const struct rt_port *port);
const struct rt_inventory *rt_sampler_inventory(const struct rt_sampler *sampler,
						const struct rt_port *port);
/* Why ports that came in mid-run may have been missed, or 0. */
int rt_sampler_scan_error(const struct rt_sampler *sampler);
/* Says which source served the port's latest sample, and why. */
void rt_sampler_explain(const struct rt_sampler *sampler, const struct rt_port *port, char *text,
			size_t size);

typedef void rt_stuck_fn(void *context, const struct rt_port *port);
/*
 * Waits for the readers until `deadline`. If any is still held by its device, calls `stuck` with
 * its port, frees nothing that the reader may use, and returns -EBUSY.
 */
int rt_sampler_close(struct rt_sampler *sampler, uint64_t deadline, rt_stuck_fn *stuck,
		     void *context);
