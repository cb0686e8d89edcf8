#include <stdio.h>

#include "libcore/capture/log.h"
#include "libcore/ring/futex.h"
#include "libcore/device/nursery.h"
#include "libcore/sample/sampler.h"

#define LEAST_INTERVAL_US 100
#define MOST_INTERVAL_US (UINT64_C(1) << 42)
#define BASELINE_TIMEOUT (5 * RT_SEC)
#define MOST_FAILURES 10

struct captured {
	struct rt_meter meter;
	struct rt_log_key key;
	struct captured *next;
};

struct rdmatop_capture {
	struct rt_host host;
	struct rt_sampler *sampler;
	struct rt_thread thread;
	char *devices, *exclude;
	uint64_t interval_ns;
	_Atomic uint32_t stopping, stopped;
	char error[200]; /* settled once `stopped` is set */

	pthread_mutex_t lock;	       /* for `log` */
	pthread_rwlock_t handing_over; /* a drain must not free the blocks under a replay */
	struct rt_log log;

	/* The thread's own. */
	struct captured *ports;
	uint64_t start_ns,
		tick_ns; /* wall time of the last tick that had values, and of this one */
	bool tick_worked;
	unsigned failures;
	int fault;
};

static _Thread_local char last_error[200];

static enum rt_cadence want(void *context, const struct rt_counter *counter)
{
	(void)context;
	return rt_role_of(counter->name) < RT_TOTALS ? RT_READ_TICK : RT_READ_NEVER;
}

static int add_port(rdmatop_capture *capture, struct rt_port *port)
{
	struct captured *captured = calloc(1, sizeof(*captured));

	if (!captured || rt_meter_init(&captured->meter, port)) {
		free(captured);
		return -ENOMEM;
	}
	captured->next = capture->ports;
	port->user = capture->ports = captured;
	return 0;
}

static void drop_port(rdmatop_capture *capture, struct captured *captured)
{
	struct captured **link = &capture->ports;

	while (*link != captured)
		link = &(*link)->next;
	*link = captured->next;
	rt_meter_free(&captured->meter);
	free(captured);
}

static int add_sample(rdmatop_capture *capture, struct captured *captured,
		      const struct rt_sample *sample)
{
	bool any = captured->meter.port->n_counters && sample->present[0];
	int kept;

	rt_meter_update(&captured->meter, sample);
	capture->tick_worked |= any || (captured->meter.port->n_counters && !sample->failed);
	if (any && !capture->tick_ns)
		capture->tick_ns = sample->wall_ns;
	pthread_mutex_lock(&capture->lock);
	kept = rt_log_add(&capture->log, &captured->key, &captured->meter,
			  capture->start_ns ? capture->start_ns : sample->wall_ns);
	pthread_mutex_unlock(&capture->lock);
	return MIN(kept, 0);
}

/* All ports of a tick share its time, so that times never go back. */
static int close_tick(rdmatop_capture *capture)
{
	capture->start_ns = MAX(capture->start_ns, capture->tick_ns);
	capture->failures = capture->tick_worked ? 0 : capture->failures + 1;
	capture->tick_ns = 0;
	capture->tick_worked = false;
	return capture->failures < MOST_FAILURES ? 0 : -EIO;
}

static int take(rdmatop_capture *capture, const struct rt_item *item)
{
	switch (item->type) {
	case RT_ITEM_ADDED:
		return add_port(capture, item->port);
	case RT_ITEM_SAMPLE:
		return add_sample(capture, item->port->user, &item->sample);
	case RT_ITEM_TICK:
		return close_tick(capture);
	case RT_ITEM_RENAMED:
		((struct captured *)item->port->user)->key = (struct rt_log_key){ 0 };
		return 0;
	case RT_ITEM_REMOVED:
		drop_port(capture, item->port->user);
		capture->fault = -ENODEV;
		return 0;
	default:
		capture->fault = item->error;
		return 0;
	}
}

/* Takes all that is ready. */
static int collect(rdmatop_capture *capture)
{
	struct rt_stream *stream = rt_sampler_stream(capture->sampler);
	struct rt_item item;
	int got, err = 0;

	while (!err && (got = stream->next(stream, &item, 0)) > 0)
		err = take(capture, &item);
	return err || got == -EAGAIN ? err : got;
}

static void close_sampler(rdmatop_capture *capture)
{
	while (capture->ports)
		drop_port(capture, capture->ports);
	rt_sampler_close(capture->sampler, RT_NEVER, NULL, NULL);
	capture->sampler = NULL;
	rt_host_close(&capture->host);
}

static void run(struct rt_thread *thread)
{
	rdmatop_capture *capture = rt_container_of(thread, rdmatop_capture, thread);
	uint64_t nap = MIN(MAX(capture->interval_ns / 4, 2 * RT_MS), 50 * RT_MS);
	int err = 0;

	for (bool last = false; !err && !last;) {
		rt_futex_wait(&capture->stopping, 0, rt_now() + nap);
		last = capture->stopping;
		err = collect(capture);
	}
	if (err == -ENOSPC)
		snprintf(capture->error, sizeof(capture->error),
			 "sample cap reached (%zu MiB); drain the capture as it runs",
			 RT_LOG_MAX >> 20);
	else if (err == -EIO)
		snprintf(capture->error, sizeof(capture->error), "%d reads in a row failed: %s",
			 MOST_FAILURES, strerror(capture->fault ? -capture->fault : EIO));
	else if (err)
		RT_COPY(capture->error, strerror(-err));
	/* Detaching the probe takes a while, and only free() has to wait for it. */
	capture->stopped = 1;
	rt_futex_wake(&capture->stopped);
	close_sampler(capture);
}

static int read_baseline(rdmatop_capture *capture)
{
	struct rt_stream *stream = rt_sampler_stream(capture->sampler);
	uint64_t deadline = rt_now() + BASELINE_TIMEOUT;
	struct rt_item item;
	int err = 0;

	while (!err && !capture->start_ns && !capture->failures) {
		int got = stream->next(stream, &item, deadline);

		err = got > 0 ? take(capture, &item) : 0;
		if (!err && rt_now() >= deadline)
			err = -ETIMEDOUT;
	}
	if (!err && !capture->start_ns)
		err = capture->fault ? capture->fault : -ENODATA;
	return err;
}

static int open_sampler(rdmatop_capture *capture, const char *devices)
{
	const char *sysfs = secure_getenv("RDMATOP_SYSFS"),
		   *exclude = secure_getenv("RDMATOP_EXCLUDE");
	struct rt_sampler_config config = { .want = want,
					    .interval_ns = capture->interval_ns,
					    .timeout_ns = BASELINE_TIMEOUT,
					    .patience = MOST_FAILURES,
					    .bpf = true };
	int err = rt_host_open(&capture->host, sysfs && *sysfs ? sysfs : NULL, "");

	capture->devices = strdup(devices ? devices : "");
	capture->exclude = strdup(exclude ? exclude : "");
	config.selection =
		(struct rt_selection){ capture->devices, capture->exclude, .exact = true };
	if (!err && (!capture->devices || !capture->exclude))
		err = -ENOMEM;
	return err ? err : rt_sampler_open(&capture->sampler, &capture->host, &config);
}

static void release(rdmatop_capture *capture)
{
	rt_log_free(&capture->log);
	free(capture->devices);
	free(capture->exclude);
	free(capture);
}

rdmatop_capture *rdmatop_capture_start(uint64_t interval_us, const char *devices_csv)
{
	rdmatop_capture *capture = malloc(sizeof(*capture));
	bool none;
	int err;

	if (!capture) {
		RT_COPY(last_error, strerror(ENOMEM));
		return NULL;
	}
	*capture = (rdmatop_capture){
		.interval_ns = MIN(MAX(interval_us, LEAST_INTERVAL_US), MOST_INTERVAL_US) * RT_US,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.handing_over = PTHREAD_RWLOCK_INITIALIZER
	};
	err = open_sampler(capture, devices_csv);
	none = !err && !rt_sampler_ports(capture->sampler);
	if (!err && !none)
		err = read_baseline(capture);
	if (!err && !none && !(err = rt_thread_start(NULL, &capture->thread, run)))
		return capture;
	if (none)
		snprintf(last_error, sizeof(last_error), "no RDMA port matches '%.100s'",
			 *capture->devices ? capture->devices : "*");
	else
		snprintf(last_error, sizeof(last_error), "cannot read the ports' counters: %s",
			 strerror(-err));
	close_sampler(capture);
	release(capture);
	return NULL;
}

void rdmatop_capture_stop(rdmatop_capture *capture)
{
	if (!capture)
		return;
	capture->stopping = 1;
	rt_futex_wake(&capture->stopping);
	while (!capture->stopped)
		rt_futex_wait(&capture->stopped, 0, RT_NEVER);
}

const char *rdmatop_capture_error(rdmatop_capture *capture)
{
	return capture && capture->stopped && capture->error[0] ? capture->error : NULL;
}

void rdmatop_capture_for_each(rdmatop_capture *capture, rdmatop_sample_fn fn, void *ctx)
{
	if (!capture || !fn)
		return;
	rdmatop_capture_stop(capture);
	pthread_rwlock_rdlock(&capture->handing_over);
	rt_log_replay(&capture->log, fn, ctx);
	pthread_rwlock_unlock(&capture->handing_over);
}

uint64_t rdmatop_capture_drain(rdmatop_capture *capture, rdmatop_sample_fn fn, void *ctx)
{
	struct rt_log taken;
	uint64_t calls;

	if (!capture || !fn)
		return 0;
	pthread_rwlock_wrlock(&capture->handing_over);
	pthread_mutex_lock(&capture->lock);
	taken = rt_log_take(&capture->log);
	pthread_mutex_unlock(&capture->lock);
	pthread_rwlock_unlock(&capture->handing_over);
	calls = rt_log_replay(&taken, fn, ctx);
	rt_log_free(&taken);
	return calls;
}

void rdmatop_capture_free(rdmatop_capture *capture)
{
	if (!capture)
		return;
	rdmatop_capture_stop(capture);
	rt_thread_join(&capture->thread, RT_NEVER);
	release(capture);
}

const char *rdmatop_last_error(void)
{
	return last_error[0] ? last_error : NULL;
}
