#include "cmd/stream/tracing.h"

#include "cmd/cli/log.h"
#include "cmd/proc/child.h"
#include "cmd/proc/process.h"
#include "cmd/stream/live_sampler.h"
#include "config.h"

#define MAX_RING_BYTES ((uint64_t)1 << 30)

static void note_gap(void *context, const struct rt_trace_gap *gap)
{
	static const char *const causes[] = {
		[RT_GAP_NO_MODULE] = "the module is not loaded",
		[RT_GAP_NO_FEATURE] = "this kernel lacks it",
		[RT_GAP_NO_FUNCTION] = "this kernel has no such function to probe",
		[RT_GAP_NO_TYPES] = "the module has no BTF for its types",
		[RT_GAP_ARGUMENTS] = "it takes other arguments in this kernel",
		[RT_GAP_NEW_MODULE] = "the module was loaded after the trace began",
		[RT_GAP_NEW_PORT] = "the device came after the trace began",
		[RT_GAP_ERROR] = NULL,
	};
	const char *cause = causes[gap->cause] ? causes[gap->cause] : strerror(-gap->error);
	struct conditions *conditions = context;

	if (gap->cause == RT_GAP_UNVERIFIED) {
		fail_if_note_gap(conditions, "cannot check %s of %s against netlink: %s", gap->what,
				 gap->culprit, cause);
		return;
	}
	if (gap->cause != RT_GAP_NO_MODULE && gap->cause != RT_GAP_NO_FEATURE &&
	    conditions->n_gates)
		conditions_undecided(conditions, "%s could not be traced, and cannot be judged",
				     gap->what);
	log_warn("not tracing %s: %s: %s", gap->what, gap->culprit, cause);
}

RT_PRINTF(1, 0)
static int log_libbpf(const char *format, va_list args)
{
	return vfprintf(stderr, format, args);
}

static int explain(int err)
{
	if (err == -EPERM || err == -EACCES)
		return fail(
			"tracing needs root (CAP_BPF, CAP_PERFMON, and on some kernels CAP_SYS_ADMIN) "
			"and a kernel that is not locked down; try sudo");
	if (err == -ENOENT)
		return fail("there is no RDMA stack to trace; " NO_DEVICE_HELP);
	if (err == -ENODATA)
		return fail("tracing needs the types of ib_core, and /sys/kernel/btf lacks them "
			    "(CONFIG_DEBUG_INFO_BTF_MODULES)");
	if (err == -ENOEXEC)
		return fail("cannot trace: ib_core was built out of tree and without BTF, so its "
			    "types are unknown; see 'man rdmatop-trace'");
	if (err == -EPROTO)
		return fail(
			"cannot trace: the types in /sys/kernel/btf are not those of the loaded "
			"ib_core, since netlink gives other values; see 'man rdmatop-trace'");
	return fail_with(err, "cannot load the trace probes (-v shows why)");
}

int tracing_open(struct rt_tracer **tracer, struct rt_host *host, const struct options *options,
		 const struct tracing_options *own, struct conditions *conditions)
{
	struct rt_tracer_config config = {
		.selection = options_selection(options),
		.ring_size = own->ring_size ? own->ring_size : RT_TRACE_RING_SIZE,
		.pid = options->command ? (uint32_t)child_pid() : (uint32_t)options->pid,
		.children = options->command,
		.only_failed = own->failed,
		.on_gap = note_gap,
		.context = conditions,
		.on_stuck = process_note_stuck,
		.log = GIVEN(options, VERBOSE) ? log_libbpf : NULL,
	};
	int err;

	if (own->transport && strcmp(own->transport, "ringbuf") != 0 &&
	    strcmp(own->transport, "perf") != 0)
		return fail_usage("--transport is ringbuf or perf, not '%s'", own->transport);
	if (own->transport)
		config.transport = strcmp(own->transport, "perf") == 0 ? RT_TRANSPORT_PERF :
									 RT_TRANSPORT_RINGBUF;
	if (own->ring_size > MAX_RING_BYTES || options->pid > INT32_MAX)
		return fail_usage(options->pid > INT32_MAX ? "--pid is too large" :
							     "--ring-size is at most 1G");
	if (options->pid && options->command)
		return fail_usage("--pid and -- CMD exclude each other");
	if (!RT_HAVE_BPF)
		return fail("tracing takes BPF, and this build has no BPF");
	if (GIVEN(options, NO_BPF) || !host->root.live)
		return fail("tracing takes BPF, which %s rules out",
			    host->root.live ? "--no-bpf" : "a plain tree");
	err = rt_tracer_open(tracer, host, &config);
	return err ? explain(err) : EXIT_OK;
}

const char *errno_name(int number, char *text, size_t size)
{
	/* The kernel has some of its own, such as ENOTSUPP, that the C library cannot name. */
	snprintf(text, size, "E%d", number);
	return strerrorname_np(number) ? strerrorname_np(number) : text;
}
