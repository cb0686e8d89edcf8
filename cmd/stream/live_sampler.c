#include "cmd/stream/live_sampler.h"

#include <unistd.h>

#include "cmd/cli/log.h"
#include "cmd/proc/process.h"
#include "cmd/stream/counter_filter.h"
#include "config.h"
#include "libcore/util/name_list.h"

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
		    *options->class_hint && rt_class_parse(stray) >= 0 ? options->class_hint :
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
	return live->request.want(live->request.context, counter);
}

/* Turns -i, -d and -c into the sampler's mode, interval and last tick. */
static void choose_schedule(struct live *live)
{
	const struct options *options = live->options;
	struct rt_sampler_config *config = &live->config;
	uint64_t duration = options->duration, count = options->count;

	if (live->request.once) {
		config->mode = RT_MODE_ONCE;
		return;
	}
	if (!options->interval) {
		config->mode = RT_MODE_BACK_TO_BACK;
		config->last_tick = count;
		return;
	}
	config->mode = RT_MODE_PERIODIC;
	config->interval_ns = duration ? MIN(options->interval, duration) : options->interval;
	live->partial_last_tick = duration % config->interval_ns >= MIN_REMAINDER_NS;
	live->last_tick = live->partial_last_tick ? 0 : duration / config->interval_ns;
	if (live->request.full_ends)
		config->last_tick = live->last_tick && (!count || live->last_tick < count) ?
					    live->last_tick :
					    count;
}

int live_open(struct live *live, const struct options *options, const struct live_request *request)
{
	int err;

	*live = (struct live){ .options = options,
			       .request = *request,
			       .allow_no_match = live->allow_no_match,
			       .end_ns = RT_NEVER };
	if (open_host(&live->host, options, live->allow_no_match, &live->host_ports))
		return EXIT_ERROR;
	live->config = (struct rt_sampler_config){
		.selection = options_selection(options),
		.want = want,
		.context = live,
		.timeout_ns = request->timeout_ns ? request->timeout_ns : options->timeout,
		.wishes = request->wishes,
		.wait_for_baseline = request->full_ends,
		.bpf = !GIVEN(options, NO_BPF),
	};
	if (request->wishes.optional)
		live->config.wishes.names = live->wished_names =
			counter_filter_wishes(options, request->conditions, request->fields);
	live->config.wishes.quality |=
		rt_list_has(options->counters, rt_class_name(RT_CLASS_QUALITY));
	choose_schedule(live);
	err = rt_sampler_open(&live->sampler, &live->host, &live->config);
	if (err)
		return scan_failure(err, options);
	live->host_ports = MAX(live->host_ports, rt_sampler_ports(live->sampler));
	return EXIT_OK;
}

static const char *cause_of(int err)
{
	if (err == -EMFILE)
		return "there are too few descriptors; " MORE_DESCRIPTORS;
	return err == -ENODATA ? "it holds no number" : strerror(-err);
}

static void warn_unlisted(const struct live *live, const struct rt_port *port)
{
	const struct rt_inventory *inventory = rt_sampler_inventory(live->sampler, port);
	const char *what = inventory->unlisted;
	int err = inventory->error;

	if (err == -ETIMEDOUT)
		fail_if_note_gap(live->conditions,
				 "%s/%u did not say in time which counters it has", port->device,
				 port->number);
	else
		fail_if_note_gap(live->conditions, "%s/%u: cannot list its %s: %s", port->device,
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
		warn_unlisted(live, port);
	if (rt_sampler_lack(live->sampler, port) == RT_LACKS_FOLDERS)
		return fail("%s/%u has no traffic counters: " NO_FOLDERS, port->device,
			    port->number);
	return fail("no selected port has a traffic counter; 'rdmatop list --counters' shows "
		    "what there is, and --counters follows it");
}

static void warn_of_lack(const struct live *live, const struct rt_port *port)
{
	enum rt_lack lack = rt_sampler_lack(live->sampler, port);

	if (lack == RT_LACKS_NAMES)
		warn_unlisted(live, port);
	else if (lack == RT_LACKS_FOLDERS && !live->quiet)
		log_warn("%s/%u has no counter folders: " NO_FOLDERS, port->device, port->number);
	else if (lack == RT_LACKS_ETHTOOL)
		log_warn(
			"%s/%u: ethtool cannot reach %s from this network namespace, so of the cable's "
			"faults only CRC and frame errors are seen",
			port->device, port->number, port->netdev);
	else if (lack == RT_LACKS_RXE_BYTES && live->config.bpf && !live->request.once &&
		 live->host.root.live)
		log_warn("%s/%u: Soft-RoCE's bytes are unknown, since counting them takes BPF; %s",
			 port->device, port->number,
			 RT_HAVE_BPF ? "run as root, or see why with -v" : "this build has no BPF");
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

static void warn_of_item(const struct live *live, const struct rt_item *item)
{
	const struct rt_port *port = item->port;
	char more[40] = "";

	if (item->type == RT_ITEM_ADDED) {
		warn_of_lack(live, port);
	} else if (item->type == RT_ITEM_RENAMED) {
		log_warn("%s/%u is now %s/%u", item->text, port->number, port->device,
			 port->number);
	} else if (item->type == RT_ITEM_REMOVED && item->end == RT_END_MOVED) {
		log_warn("%s/%u has moved to or from another network namespace", port->device,
			 port->number);
	} else if (item->type == RT_ITEM_REMOVED) {
		fail_if_note_gap(live->conditions, "%s/%u %s", port->device, port->number,
				 why_removed(live, item));
	} else if (item->type == RT_ITEM_FAULT) {
		if (item->count > 1)
			snprintf(more, sizeof(more), " and %zu more", item->count - 1);
		/* Gates leave out a counter that the device refuses, so only a shortage is a gap.
		 */
		fail_if_note_gap(rt_is_shortage(item->error) ? live->conditions : NULL,
				 "%s/%u: cannot read %s%s: %s", port->device, port->number,
				 item->text, more, cause_of(item->error));
	}
}

void live_finish(struct live *live)
{
	if (!live->over || !live->config.last_tick || live->config.mode != RT_MODE_PERIODIC)
		rt_sampler_finish(live->sampler);
}

bool live_check_scan(const struct live *live, struct conditions *conditions)
{
	int err = rt_sampler_scan_error(live->sampler);

	if (err)
		fail_if_note_gap(conditions, "ports that came in mid-run may have been missed: %s",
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
			live->end_ns = rt_now() + options->duration;
		if (GIVEN(options, VERBOSE))
			live_explain(live);
	} else if (live->config.mode == RT_MODE_BACK_TO_BACK) {
		live->over = rt_now() >= live->end_ns;
	} else {
		live->ticks++;
		live->over = live->ticks == options->count ||
			     (live->last_tick && tick >= live->last_tick);
	}
}

/* As next() of the stream, which this ends when -d runs out between two ticks. */
static int next_item(struct live *live, struct rt_stream *stream, struct rt_item *item,
		     uint64_t deadline)
{
	if (live->partial_last_tick && rt_now() >= live->end_ns)
		rt_sampler_finish(live->sampler);
	else if (live->partial_last_tick)
		deadline = MIN(deadline, live->end_ns);
	return stream->next(stream, item, deadline);
}

int live_follow(struct live *live, const struct live_consumer *consumer)
{
	struct rt_stream *stream = rt_sampler_stream(live->sampler);
	struct rt_item item;
	int got;

	do {
		uint64_t deadline = consumer->go_on ? rt_now() + consumer->wait_ns : RT_NEVER;

		while ((got = next_item(live, stream, &item, deadline)) > 0) {
			if (item.type == RT_ITEM_TICK)
				count_tick(live, item.sample.tick);
			else if (item.type != RT_ITEM_SAMPLE)
				warn_of_item(live, &item);
			consumer->take(consumer->context, &item);
			if (item.type == RT_ITEM_TICK)
				break;
		}
		if (got < 0 && got != -EAGAIN)
			return fail_with(got, "cannot read the ports");
		live->ended = !got;
	} while (got && (!consumer->go_on || consumer->go_on(consumer->context, got == -EAGAIN)));
	return EXIT_OK;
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
	/* In a single read, a stuck device has had the whole of --timeout already. */
	if (rt_sampler_close(live->sampler, rt_now() + (live->request.once ? 100 * RT_MS : RT_SEC),
			     name_stuck, NULL))
		process_note_stuck();
	rt_host_close(&live->host);
	free(live->wished_names);
	*live = (struct live){ 0 };
}
