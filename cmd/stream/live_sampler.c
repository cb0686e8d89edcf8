#include "cmd/stream/live_sampler.h"

#include <unistd.h>

#include "cmd/cli/log.h"
#include "cmd/proc/process.h"

/* Bounds the delay when a signal comes just before a wait. */
#define MAX_WAIT_NS (200 * RT_MS)
#define MORE_DESCRIPTORS "raise ulimit -n, or select fewer ports"
#define MIN_REMAINDER_NS (50 * RT_MS) /* of -d, to be worth a last, shorter tick */

int check_selection(const struct options *options, const struct rt_port_addrs *addrs)
{
	struct rt_selection selection = options_selection(options);
	char stray[256], names[1500] = "none";
	size_t length = 0;

	if (!rt_selection_stray(&selection, addrs, stray, sizeof(stray)))
		return EXIT_OK;
	if (!addrs->count)
		return fail("no port matches '%s': there is no RDMA device%s", stray,
			    options->port_hint);
	for (const struct rt_port_addr *addr = addrs->addrs; addr < addrs->addrs + addrs->count;
	     addr++) {
		if (length + RT_NAME_MAX + IF_NAMESIZE + 32 > sizeof(names)) {
			sprintf(names + length, ", ...");
			break;
		}
		length += (size_t)sprintf(
			names + length, addr->netdev[0] ? "%s%s/%u (%s)" : "%s%s/%u",
			length ? ", " : "", addr->device.name, addr->number, addr->netdev);
	}
	return fail("no port matches '%s'; there are %s%s", stray, names,
		    GIVEN(options, SNAPSHOT) && rt_class_parse(stray) >= 0 ?
			    ". For one class, use --where class==NAME" :
			    options->port_hint);
}

static int scan_failure(int err, const struct options *options)
{
	if (err == -E2BIG)
		return fail("there are more than %d ports, or a port has more than %d counters",
			    RT_MAX_PORTS, RT_MAX_COUNTERS);
	if (err == -EMFILE)
		return fail("there are too few descriptors to read the ports; " MORE_DESCRIPTORS);
	return fail_with(err, "cannot read the ports in %s/" RT_CLASS_DIR,
			 options->sysfs ? options->sysfs : "/sys");
}

/* With a selection, `count` gets the number of all ports. */
static int open_host(struct rt_host *host, const struct options *options, bool allow_no_match,
		     size_t *count)
{
	int err = rt_host_open(host, options->sysfs, own_host_name()), status = EXIT_OK;
	struct rt_port_addrs addrs = { 0 };

	if (!err && (options->ports || options->exclude))
		err = rt_scan(&host->root, &addrs);
	if (err)
		status = scan_failure(err, options);
	else if (options->sysfs && faccessat(host->root.fd, "class", F_OK, 0))
		status = fail(
			"%s has no folder 'class'; --sysfs takes the one that holds " RT_CLASS_DIR,
			options->sysfs);
	else if (!allow_no_match)
		status = check_selection(options, &addrs);
	*count = addrs.count;
	free(addrs.addrs);
	return status;
}

int live_open_selected(struct rt_host *host, const struct options *options)
{
	return open_host(host, options, false, &(size_t){ 0 });
}

static enum rt_cadence want(void *context, const struct rt_counter *counter)
{
	struct live *live = context;

	live->has_traffic = live->has_traffic || rt_role_of(counter->name) < RT_TOTALS;
	return live->config.want(live->config.context, counter);
}

int live_open(struct live *live, const struct options *options,
	      const struct rt_sampler_config *config)
{
	struct rt_sampler_config own;
	int err;

	*live = (struct live){ .options = options,
			       .config = *config,
			       .allow_no_match = live->allow_no_match,
			       .end = RT_NEVER };
	if (open_host(&live->host, options, live->allow_no_match, &live->host_ports))
		return EXIT_ERROR;
	live->config.selection = options_selection(options);
	live->config.interval_ns = options->interval;
	if (options->duration && options->interval) {
		live->config.interval_ns = MIN(options->interval, options->duration);
		live->partial_last_tick =
			options->duration % live->config.interval_ns >= MIN_REMAINDER_NS;
		live->last_tick =
			live->partial_last_tick ? 0 : options->duration / live->config.interval_ns;
	}
	/* A stream that is to end on a full sample has to know its last tick. */
	if (!options->interval || live->config.ticks)
		live->config.ticks =
			live->last_tick && (!options->count || live->last_tick < options->count) ?
				live->last_tick :
				options->count;
	live->config.wait_for_baseline = config->ticks;
	if (!config->timeout_ns)
		live->config.timeout_ns = options->timeout;
	live->config.bpf = !GIVEN(options, NO_BPF);
	own = live->config;
	own.want = want;
	own.context = live;
	err = rt_sampler_open(&live->sampler, &live->host, &own);
	if (err)
		return scan_failure(err, options);
	live->host_ports = MAX(live->host_ports, rt_sampler_ports(live->sampler));
	live->stream = rt_sampler_stream(live->sampler);
	return EXIT_OK;
}

static const char *cause_of(int err)
{
	if (err == -EMFILE)
		return "there are too few descriptors; " MORE_DESCRIPTORS;
	return err == -ENODATA ? "it holds no number" : strerror(-err);
}

static void tell_unlisted(const struct live *live, const struct rt_port *port)
{
	const char *what;
	int err = rt_sampler_unlisted(live->sampler, port, &what);

	if (err == -ETIMEDOUT)
		conditions_note_gap(live->conditions,
				    "%s/%u did not say in time which counters it has", port->device,
				    port->number);
	else
		conditions_note_gap(live->conditions, "%s/%u: cannot list its %s: %s", port->device,
				    port->number, what ? what : "counters", cause_of(err));
}

#define NO_FOLDERS                                                                  \
	"its driver keeps none, or it is only shared with this network namespace; " \
	"if so, mount the host's /sys and use --sysfs"

int live_require_traffic(const struct live *live, bool any_counter)
{
	const struct rt_port *port;

	if (!rt_sampler_ports(live->sampler))
		return live->options->exclude ?
			       fail("there is no RDMA device that -x or RDMATOP_EXCLUDE leaves in") :
			       fail("there is no RDMA device; " NO_DEVICE_HELP);
	if (live->has_traffic || any_counter)
		return EXIT_OK;
	port = rt_sampler_port(live->sampler, 0);
	if (rt_sampler_lack(live->sampler, port) == RT_LACKS_NAMES)
		tell_unlisted(live, port);
	if (rt_sampler_lack(live->sampler, port) == RT_LACKS_FOLDERS)
		return fail("%s/%u has no traffic counters: " NO_FOLDERS, port->device,
			    port->number);
	return fail("no selected port has a traffic counter; 'rdmatop list --counters' shows "
		    "what there is, and --counters follows it");
}

static void tell_lack(const struct live *live, const struct rt_port *port)
{
	enum rt_lack lack = rt_sampler_lack(live->sampler, port);

	if (lack == RT_LACKS_NAMES)
		tell_unlisted(live, port);
	else if (lack == RT_LACKS_FOLDERS && !live->quiet)
		log_warn("%s/%u has no counter folders: " NO_FOLDERS, port->device, port->number);
	else if (lack == RT_LACKS_RXE_BYTES && live->config.bpf && !live->config.once &&
		 live->host.root.live)
		log_warn("%s/%u: Soft-RoCE's bytes are unknown, since counting them takes BPF; "
			 "run as root, or see why with -v",
			 port->device, port->number);
}

static const char *why_removed(const struct live *live, const struct rt_item *item)
{
	struct rt_port_addr addr = rt_port_addr_of(item->port);

	if (item->end == RT_END_VANISHED)
		return "has gone";
	return rt_excludes(&live->config.selection, &addr) ?
		       "is excluded now" :
		       "has other counters now, and starts afresh";
}

static void tell(const struct live *live, const struct rt_item *item)
{
	const struct rt_port *port = item->port;
	char more[40] = "";

	if (item->type == RT_ITEM_ADDED) {
		tell_lack(live, port);
	} else if (item->type == RT_ITEM_RENAMED) {
		log_warn("%s/%u is now %s/%u", item->text, port->number, port->device,
			 port->number);
	} else if (item->type == RT_ITEM_REMOVED) {
		conditions_note_gap(live->conditions, "%s/%u %s", port->device, port->number,
				    why_removed(live, item));
	} else if (item->type == RT_ITEM_FAULT) {
		if (item->count > 1)
			snprintf(more, sizeof(more), " and %zu more", item->count - 1);
		/* A counter that the device refuses is left out, and is no gap. */
		conditions_note_gap(rt_is_shortage(item->error) ? live->conditions : NULL,
				    "%s/%u: cannot read %s%s: %s", port->device, port->number,
				    item->text, more, cause_of(item->error));
	}
}

void live_finish(struct live *live)
{
	if (!live->over || !live->config.ticks || !live->config.interval_ns)
		rt_sampler_finish(live->sampler);
}

bool live_check_scan(const struct live *live, struct conditions *conditions)
{
	int err = rt_sampler_scan_error(live->sampler);

	if (err)
		conditions_note_gap(conditions,
				    "ports that came in mid-run may have been missed: %s",
				    cause_of(err));
	return err;
}

void live_explain(const struct live *live)
{
	for (size_t i = 0; i < rt_sampler_ports(live->sampler); i++) {
		const struct rt_port *port = rt_sampler_port(live->sampler, i);
		char text[1024];

		rt_sampler_explain(live->sampler, port, text, sizeof(text));
		log_info("%s/%u: %s", port->device, port->number, text);
	}
}

static void count_tick(struct live *live, uint64_t tick)
{
	const struct options *options = live->options;

	if (!tick) {
		if (options->duration)
			live->end = rt_now() + options->duration;
		if (GIVEN(options, VERBOSE))
			live_explain(live);
	} else if (!live->config.interval_ns) {
		live->over = rt_now() >= live->end;
	} else {
		live->ticks++;
		live->over = live->ticks == options->count ||
			     (live->last_tick && tick >= live->last_tick);
	}
}

int live_next(struct live *live, struct rt_item *item, uint64_t deadline)
{
	int got;

	if (live->wait_until == 0)
		live->wait_until = rt_now() + MAX_WAIT_NS;
	if (live->partial_last_tick && rt_now() >= live->end)
		rt_sampler_finish(live->sampler);
	else if (live->partial_last_tick)
		deadline = MIN(deadline, live->end);
	got = live->stream->next(live->stream, item, MIN(deadline, live->wait_until));
	if (rt_likely(got > 0 && item->type == RT_ITEM_SAMPLE))
		return got;
	live->wait_until = 0;
	if (got > 0 && item->type == RT_ITEM_TICK)
		count_tick(live, item->sample.tick);
	else if (got > 0)
		tell(live, item);
	else if (got < 0 && got != -EAGAIN)
		log_error(got, "cannot read the ports");
	return got;
}

static void name_stuck(void *context, const struct rt_port *port)
{
	(void)context;
	log_warn("%s/%u is still holding a read; leaving without it", port->device, port->number);
}

void live_close(struct live *live)
{
	if (!live->options)
		return;
	/* A single read has had its time already. */
	if (rt_sampler_close(live->sampler, rt_now() + (live->config.once ? 100 * RT_MS : RT_SEC),
			     name_stuck, NULL))
		process_note_stuck();
	rt_host_close(&live->host);
	*live = (struct live){ 0 };
}
