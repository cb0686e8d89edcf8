/*
 * The C API of rdmatop_capture(3). A driver can block a read for minutes, so only the capture's own
 * threads touch devices, and the caller waits no longer than the timeouts below.
 */
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "libcore/capture/sample_log.h"
#include "libcore/counter/port_table.h"
#include "libcore/sample/sampler.h"
#include "libcore/util/futex.h"

#define MIN_INTERVAL_US 100
#define MAX_INTERVAL_US (UINT64_C(1) << 42)
#define MAX_FAILURES 10

#define BASELINE_TIMEOUT_NS (5 * RT_SEC)
#define START_TIMEOUT_NS (10 * RT_SEC) /* for finding the ports, and then the baseline */
#define STOP_TIMEOUT_NS (2 * RT_SEC)
#define CLOSE_TIMEOUT_NS RT_SEC
#define MIN_CLOCK_STEP_NS (10 * RT_MS) /* a smaller step may be measurement error */

/* A capture passes through these states in order. It may skip one, but never goes back. */
enum state {
	STARTING,
	RUNNING,
	STOPPED, /* the log gets no more samples, and `error` is settled */
	CLOSED,	 /* the thread has closed the devices */
};

struct captured_port {
	struct rt_meter meter;
	struct rt_log_key key;
};

struct rdmatop_capture {
	pid_t pid; /* with `forks`, identifies the process that started the capture */
	unsigned forks;
	pthread_t thread;
	_Atomic unsigned refs; /* the caller's and the thread's */
	char *sysfs, *devices, *exclude;
	uint64_t interval_ns;
	bool bpf;
	_Atomic uint32_t stopping, state;

	pthread_mutex_t lock; /* for changes to `state` and the three fields below */
	bool started;	      /* the state has been RUNNING */
	char error[200];
	struct rt_log log;
	pthread_rwlock_t replay_lock; /* a drain must not free the blocks under a replay */

	/* Only capture_thread() uses the rest. */
	struct rt_host host;
	struct rt_sampler *sampler;
	struct rt_port_table ports; /* of struct captured_port */
	uint64_t wall_offset;	    /* added to monotonic time to give the callback's ts_ns */
	uint64_t start_ns;	    /* the time of the last tick that had values */
	uint64_t tick_ns;	    /* the time of the current tick, or 0 until it has a value */
	bool tick_worked;
	unsigned failures;
	int fault;
};

static _Thread_local char last_error[200];
static _Thread_local const rdmatop_capture *replaying;
static unsigned forks; /* one more in each child than in its parent */

static void count_fork(void)
{
	forks++;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}

/*
 * False in a forked child, which lacks the capture's threads and may have copied a held lock. The
 * pid alone can repeat in a new pid namespace, and `forks` alone misses a bare clone().
 */
static bool is_ours(const rdmatop_capture *capture)
{
	return capture && capture->pid == getpid() && capture->forks == forks;
}

/* The thread and a caller that has timed out may both call this. The first one's error stands. */
static void advance_state(rdmatop_capture *capture, enum state state, const char *error)
{
	pthread_mutex_lock(&capture->lock);
	if (capture->state < state) {
		if (error)
			RT_COPY(capture->error, error);
		capture->started |= state == RUNNING;
		capture->state = state;
	}
	pthread_mutex_unlock(&capture->lock);
	rt_futex_wake(&capture->state);
}

RT_PRINTF(2, 3) static void stop_with_error(rdmatop_capture *capture, const char *format, ...)
{
	char error[sizeof(capture->error)];
	va_list args;

	va_start(args, format);
	vsnprintf(error, sizeof(error), format, args);
	va_end(args);
	advance_state(capture, STOPPED, error);
}

/* Returns false if the time runs out first. */
static bool wait_for_state(rdmatop_capture *capture, enum state state, uint64_t timeout_ns)
{
	uint64_t deadline = rt_now() + timeout_ns;
	uint32_t seen;

	while ((seen = capture->state) < state && rt_now() < deadline)
		rt_futex_wait(&capture->state, seen, deadline);
	return capture->state >= state;
}

static enum rt_cadence cadence_of(void *context, const struct rt_counter *counter)
{
	(void)context;
	return rt_role_of(counter->name) < RT_TOTALS ? RT_READ_TICK : RT_READ_NEVER;
}

/* Follows a step of the wall clock forwards, but not back, so that no time comes twice. */
static uint64_t time_of(rdmatop_capture *capture, const struct rt_sample *sample)
{
	uint64_t offset = sample->wall_ns - sample->mono_ns;

	if (!capture->start_ns ||
	    (int64_t)(offset - capture->wall_offset) > (int64_t)MIN_CLOCK_STEP_NS)
		capture->wall_offset = offset;
	return MAX(sample->mono_ns + capture->wall_offset, capture->start_ns + 1);
}

static int add_sample(rdmatop_capture *capture, struct captured_port *captured,
		      const struct rt_sample *sample)
{
	bool any = captured->meter.port->n_counters && sample->present[0];
	int kept = -ECANCELED;

	rt_meter_update(&captured->meter, sample);
	capture->tick_worked |= any || (captured->meter.port->n_counters && !sample->failed);
	if (any && !capture->tick_ns)
		capture->tick_ns = time_of(capture, sample);
	pthread_mutex_lock(&capture->lock);
	if (capture->state < STOPPED)
		kept = rt_log_add(&capture->log, &captured->key, &captured->meter,
				  capture->start_ns ? capture->start_ns : capture->tick_ns);
	pthread_mutex_unlock(&capture->lock);
	return MIN(kept, 0);
}

/* All ports of a tick share its time, so that times never go back. */
static int end_tick(rdmatop_capture *capture)
{
	capture->start_ns = MAX(capture->start_ns, capture->tick_ns);
	capture->failures = capture->tick_worked ? 0 : capture->failures + 1;
	capture->tick_ns = 0;
	capture->tick_worked = false;
	return capture->failures < MAX_FAILURES ? 0 : -EIO;
}

static int take_item(rdmatop_capture *capture, const struct rt_item *item)
{
	void *entry;
	int err = rt_port_table_follow(&capture->ports, item, &entry);
	struct captured_port *captured = entry;

	switch (item->type) {
	case RT_ITEM_ADDED:
		return err;
	case RT_ITEM_SAMPLE:
		return add_sample(capture, captured, &item->sample);
	case RT_ITEM_TICK:
		return end_tick(capture);
	case RT_ITEM_RENAMED:
		captured->key = (struct rt_log_key){ 0 };
		return 0;
	case RT_ITEM_REMOVED:
		capture->fault = -ENODEV;
		return 0;
	default:
		capture->fault = item->error;
		return 0;
	}
}

static int take_ready_items(rdmatop_capture *capture)
{
	struct rt_stream *stream = rt_sampler_stream(capture->sampler);
	struct rt_item item;
	int got, err = 0;

	while (!err && (got = stream->next(stream, &item, 0)) > 0)
		err = take_item(capture, &item);
	return err || got == -EAGAIN ? err : got;
}

static void sample_until_stopped(rdmatop_capture *capture)
{
	uint64_t poll_ns = MIN(MAX(capture->interval_ns / 4, 2 * RT_MS), 50 * RT_MS);
	int err = 0;

	for (bool last = false; !err && !last;) {
		rt_futex_wait(&capture->stopping, 0, rt_now() + poll_ns);
		last = capture->stopping;
		err = take_ready_items(capture);
	}
	if (err == -ENOSPC)
		stop_with_error(capture,
				"sample cap reached (%zu MiB); drain the capture as it runs",
				RT_LOG_MAX >> 20);
	else if (err == -EIO)
		stop_with_error(capture, "%d reads in a row failed: %s", MAX_FAILURES,
				strerror(capture->fault ? -capture->fault : EIO));
	else
		advance_state(capture, STOPPED, err ? strerror(-err) : NULL);
}

static int read_baseline(rdmatop_capture *capture)
{
	struct rt_stream *stream = rt_sampler_stream(capture->sampler);
	uint64_t deadline = rt_now() + BASELINE_TIMEOUT_NS;
	struct rt_item item;
	int err = 0;

	while (!err && !capture->start_ns && !capture->failures) {
		int got = stream->next(stream, &item, deadline);

		err = got > 0 ? take_item(capture, &item) : 0;
		if (!err && rt_now() >= deadline)
			err = -ETIMEDOUT;
	}
	if (!err && !capture->start_ns)
		err = capture->fault ? capture->fault : -ENODATA;
	return err;
}

static int open_sampler(rdmatop_capture *capture)
{
	struct rt_sampler_config config = {
		.mode = RT_MODE_PERIODIC,
		.selection = { capture->devices, capture->exclude, .exact = true },
		.want = cadence_of,
		.interval_ns = capture->interval_ns,
		.timeout_ns = BASELINE_TIMEOUT_NS,
		.extra_retries = MAX_FAILURES,
		.bpf = capture->bpf,
	};
	int err = rt_host_open(&capture->host, *capture->sysfs ? capture->sysfs : NULL, "");

	return err ? err : rt_sampler_open(&capture->sampler, &capture->host, &config);
}

static void fail_to_start(rdmatop_capture *capture, int err)
{
	stop_with_error(capture, "cannot read the ports' counters: %s",
			err == -ETIMEDOUT ? "a device does not answer" : strerror(-err));
}

static bool begin_sampling(rdmatop_capture *capture)
{
	int err = open_sampler(capture);

	if (!err && !rt_sampler_ports(capture->sampler)) {
		stop_with_error(capture, "no RDMA port matches '%.100s'",
				*capture->devices ? capture->devices : "*");
		return false;
	}
	if (!err)
		err = read_baseline(capture);
	if (err)
		fail_to_start(capture, err);
	else
		advance_state(capture, RUNNING, NULL);
	return !err;
}

static void destroy(rdmatop_capture *capture)
{
	free(capture->sysfs);
	free(capture->devices);
	free(capture->exclude);
	free(capture);
}

static void unref(rdmatop_capture *capture)
{
	if (atomic_fetch_sub(&capture->refs, 1) == 1)
		destroy(capture);
}

static void *capture_thread(void *context)
{
	rdmatop_capture *capture = context;

	if (begin_sampling(capture))
		sample_until_stopped(capture);
	rt_port_table_free(&capture->ports);
	/* This waits for a stuck device. If it fails, a reader may still be using `host`. */
	if (rt_sampler_close(capture->sampler, RT_NEVER, NULL, NULL) == 0)
		rt_host_close(&capture->host);
	advance_state(capture, CLOSED, NULL);
	unref(capture);
	return NULL;
}

/* The thread blocks all signals, so that the program's handlers run on the program's threads. */
static int start_thread(rdmatop_capture *capture)
{
	sigset_t all, old;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(&capture->thread, NULL, capture_thread, capture);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return -err;
}

static const char *getenv_or_empty(const char *name)
{
	const char *value = secure_getenv(name);

	return value ? value : "";
}

static rdmatop_capture *create(uint64_t interval_us, const char *devices)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *no_bpf = getenv("RDMATOP_NO_BPF"); /* safe to obey even in a setuid program */
	rdmatop_capture *capture = malloc(sizeof(*capture));

	if (!capture)
		return NULL;
	pthread_once(&once, watch_forks);
	*capture = (rdmatop_capture){
		.pid = getpid(),
		.forks = forks,
		.refs = 2,
		.sysfs = strdup(getenv_or_empty("RDMATOP_SYSFS")),
		.devices = strdup(devices ? devices : ""),
		.exclude = strdup(getenv_or_empty("RDMATOP_EXCLUDE")),
		.interval_ns = MIN(MAX(interval_us, MIN_INTERVAL_US), MAX_INTERVAL_US) * RT_US,
		.bpf = !no_bpf || !*no_bpf || strcmp(no_bpf, "0") == 0,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.replay_lock = PTHREAD_RWLOCK_INITIALIZER,
		.ports = RT_PORT_TABLE(struct captured_port, .metered = true),
	};
	if (capture->sysfs && capture->devices && capture->exclude)
		return capture;
	destroy(capture);
	return NULL;
}

rdmatop_capture *rdmatop_capture_start(uint64_t interval_us, const char *devices_csv)
{
	rdmatop_capture *capture = create(interval_us, devices_csv);
	int err = capture ? start_thread(capture) : -ENOMEM;

	if (err) {
		snprintf(last_error, sizeof(last_error), "cannot start a capture: %s",
			 strerror(-err));
		if (capture)
			destroy(capture);
		return NULL;
	}
	if (!wait_for_state(capture, RUNNING, START_TIMEOUT_NS))
		fail_to_start(capture, -ETIMEDOUT);
	if (capture->started)
		return capture;
	RT_COPY(last_error, capture->error);
	rdmatop_capture_free(capture);
	return NULL;
}

void rdmatop_capture_stop(rdmatop_capture *capture)
{
	if (!is_ours(capture))
		return;
	capture->stopping = 1;
	rt_futex_wake(&capture->stopping);
	if (!wait_for_state(capture, STOPPED, STOP_TIMEOUT_NS))
		advance_state(
			capture, STOPPED,
			"a device does not answer, so the last samples of all ports are missing");
}

const char *rdmatop_capture_error(rdmatop_capture *capture)
{
	if (!is_ours(capture))
		return capture ? "the capture belongs to the process that started it" : NULL;
	return capture->state >= STOPPED && capture->error[0] ? capture->error : NULL;
}

void rdmatop_capture_for_each(rdmatop_capture *capture, rdmatop_sample_fn fn, void *ctx)
{
	const rdmatop_capture *outer = replaying;

	if (!is_ours(capture) || !fn)
		return;
	rdmatop_capture_stop(capture);
	pthread_rwlock_rdlock(&capture->replay_lock);
	replaying = capture;
	rt_log_replay(&capture->log, fn, ctx);
	replaying = outer;
	pthread_rwlock_unlock(&capture->replay_lock);
}

uint64_t rdmatop_capture_drain(rdmatop_capture *capture, rdmatop_sample_fn fn, void *ctx)
{
	struct rt_log taken;
	uint64_t calls;

	/* Inside for_each()'s callback, this thread holds replay_lock and would deadlock. */
	if (!is_ours(capture) || !fn || replaying == capture)
		return 0;
	pthread_rwlock_wrlock(&capture->replay_lock);
	pthread_mutex_lock(&capture->lock);
	taken = rt_log_take(&capture->log);
	pthread_mutex_unlock(&capture->lock);
	pthread_rwlock_unlock(&capture->replay_lock);
	calls = rt_log_replay(&taken, fn, ctx);
	rt_log_free(&taken);
	return calls;
}

void rdmatop_capture_free(rdmatop_capture *capture)
{
	if (!is_ours(capture))
		return;
	rdmatop_capture_stop(capture);
	rt_log_free(&capture->log);
	if (wait_for_state(capture, CLOSED, CLOSE_TIMEOUT_NS))
		pthread_join(capture->thread, NULL);
	else
		pthread_detach(capture->thread);
	unref(capture);
}

const char *rdmatop_last_error(void)
{
	return last_error[0] ? last_error : NULL;
}
