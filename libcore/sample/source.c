#include "libcore/sample/source.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libcore/sample/timing.h"

#define MAX_JIFFY_NS (10 * RT_MS)

void rt_sources_open(struct rt_sources *sources, const struct rt_plan *plan,
		     const struct rt_root *root, bool streaming)
{
	const struct rt_port_addr *addr = &plan->inventory.addr;

	*sources = (struct rt_sources){
		.inventory = &plan->inventory,
		.device = rt_dir_open(root->fd, RT_CLASS_DIR "/%s", addr->device.name),
		.netdev = -1,
		.keep_open = root->live && streaming,
		.no_netlink = plan->inventory.dev_index < 0 ? -ENODEV : 0,
	};
	if (rt_plan_reads(plan, RT_SOURCE_NETDEV))
		sources->netdev = rt_dir_open(root->fd, "class/net/%s", addr->netdev);
}

void rt_sources_close(struct rt_sources *sources)
{
	rt_close(&sources->device);
	rt_close(&sources->netdev);
	rt_netlink_close(sources->netlink);
	rt_ethtool_close(sources->ethtool);
}

/* Each failure may write to the kernel's log, so what keeps failing is tried ever less often. */
static void note_try(struct rt_retry *retry, const struct rt_sources *sources, int err,
		     uint64_t now)
{
	retry->failures = err ? retry->failures + 1 : 0;
	retry->at = err ? now + rt_timing_back_off(retry->failures -
						   MIN(retry->failures, sources->extra_retries)) :
			  0;
}

static void note_fault(struct rt_input *input, struct rt_sources *sources, int err)
{
	struct stat st;

	/* That is how a plain tree's device goes. */
	if (err == -ENOENT && fstat(sources->device, &st) == 0 && !st.st_nlink)
		err = -ENODEV;
	input->starved = rt_is_shortage(err);
	if (err == -ENODEV)
		sources->removed = 1;
	if (err == -ENODEV || input->error)
		return;
	input->error = err;
	sources->faults++;
}

static void accept_value(struct rt_input *input, uint64_t value)
{
	input->value = value;
	/* Drivers and dead PCI devices answer with all ones for what they cannot read. */
	input->ok = value != UINT64_MAX;
	input->ever_ok |= input->ok;
	input->starved = false;
}

/* Files stay open only while that leaves plenty of descriptors for everything else. */
static bool can_spare(int fd)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 2;
}

static int fetch_text(struct rt_input *input, int dir, bool keep, char *text, size_t size)
{
	ssize_t length;

	if (dir < 0)
		return dir;
	if (input->fd < 0 && keep) {
		input->fd = openat(dir, input->path, O_RDONLY | O_CLOEXEC);
		if (input->fd >= 0 && !can_spare(input->fd))
			rt_close(&input->fd);
	}
	if (input->fd < 0)
		return rt_read_text(dir, input->path, text, size);
	length = pread(input->fd, text, size - 1, 0);
	if (length < 0)
		return rt_errno();
	text[length] = '\0';
	return 0;
}

static void read_file(const struct rt_read_group *group, struct rt_input *input,
		      struct rt_sources *sources, uint64_t now)
{
	int dir = group->source == RT_SOURCE_NETDEV ? sources->netdev : sources->device, err;
	char text[64];
	uint64_t value;

	if (input->ok || now < input->retry.at || !input->native->in_sysfs)
		return;
	err = fetch_text(input, dir, sources->keep_open && group->lane != RT_LANE_SLOW, text,
			 sizeof(text));
	if (!err)
		err = input->parse(text, &value);
	if (!err)
		accept_value(input, value);
	/* A port without a cable refuses `rate`. That is no fault, and it must be seen to end. */
	if (err == -EINVAL && input->parse == rt_parse_milli)
		return;
	note_try(&input->retry, sources, err, now);
	if (err)
		note_fault(input, sources, err);
}

/* Reads one file. Returns whether the probe caught the block behind it. */
static bool read_block(struct rt_read_group *group, struct rt_sources *sources, uint64_t now)
{
	struct rt_mad_read read = { sources->slot->sequence, sources->inventory->addr.number, now };
	struct rt_input *lead = group->inputs, *end = group->inputs + group->n_inputs;
	struct mad_slot slot;

	while (lead < end && (!lead->field || now < lead->retry.at))
		lead++;
	if (lead == end)
		return false;
	read_file(group, lead, sources, now);
	read.end_ns = rt_now();
	read.field = lead->field;
	read.value = lead->value;
	slot = *sources->slot;
	if (!lead->ok || !rt_mad_block_valid(&slot, &read))
		return false;
	for (struct rt_input *input = group->inputs; input < end; input++) {
		uint64_t value;

		if (rt_mad_block_get(&slot, input->field, &value))
			accept_value(input, value);
	}
	group->stamp = slot.leave_ns;
	group->uncertainty_ns = slot.leave_ns - slot.enter_ns;
	return true;
}

struct matching {
	struct rt_read_group *group;
	size_t next;
};

/* Names come in the same order every time, so after the first reply the first guess is right. */
static int match_value(void *context, const char *name, uint64_t value)
{
	struct matching *matching = context;
	struct rt_read_group *group = matching->group;

	for (size_t i = matching->next; i < group->n_inputs; i++) {
		struct rt_input *input = &group->inputs[group->order[i]];

		if (rt_same(input->native->file, name)) {
			uint16_t found = group->order[i];

			group->order[i] = group->order[matching->next];
			group->order[matching->next++] = found;
			accept_value(input, value);
			break;
		}
	}
	return 0;
}

static int match_attr(void *context, const char *name, const struct nlattr *value)
{
	return value ? match_value(context, name, mnl_attr_get_u64(value)) : 0;
}

static int read_netlink(struct rt_read_group *group, struct rt_sources *sources)
{
	const struct rt_inventory *inventory = sources->inventory;
	int err = sources->netlink ? 0 : rt_netlink_open(&sources->netlink);

	if (err) {
		sources->no_netlink = err;
		return 0;
	}
	err = rt_netlink_stats(sources->netlink, (uint32_t)inventory->dev_index,
			       inventory->addr.number, true, match_attr,
			       &(struct matching){ group, 0 });
	/* Too many counters for one reply, or a kernel before 5.3: only sysfs will do. */
	if (err == -EMSGSIZE || err == -EOPNOTSUPP || err == -EPERM || err == -EACCES) {
		sources->no_netlink = err;
		return 0;
	}
	return err;
}

static int read_ethtool(struct rt_read_group *group, struct rt_sources *sources)
{
	int err = sources->ethtool ?
			  0 :
			  rt_ethtool_open(&sources->ethtool, sources->inventory->ifindex);

	return err ? err :
		     rt_ethtool_pause(sources->ethtool, true, match_value,
				      &(struct matching){ group, 0 });
}

static int read_rxe(struct rt_read_group *group, struct rt_sources *sources)
{
	struct rxe_bytes bytes;
	int err = rt_rxe_probe_read(sources->rxe, (uint32_t)sources->inventory->dev_index, &bytes);

	for (size_t i = 0; !err && i < group->n_inputs; i++)
		accept_value(&group->inputs[i],
			     group->inputs[i].native->name[0] == 't' ? bytes.tx : bytes.rx);
	return err;
}

/* Runs a call that fetches all of a job's inputs. Returns whether it worked. */
static bool read_at_once(struct rt_read_group *group, struct rt_sources *sources, uint64_t now,
			 int (*read)(struct rt_read_group *, struct rt_sources *))
{
	int err;

	if (now < group->retry.at)
		return false;
	err = read(group, sources);
	note_try(&group->retry, sources, err, now);
	for (size_t i = 0; err && i < group->n_inputs; i++)
		note_fault(&group->inputs[i], sources, err);
	return !err;
}

void rt_group_read(struct rt_read_group *group, struct rt_sources *sources)
{
	enum rt_read_method method = RT_METHOD_FILES;
	uint64_t start = rt_now();
	bool files = true;

	for (size_t i = 0; i < group->n_inputs; i++)
		group->inputs[i].ok = false;
	if (group->source == RT_SOURCE_PMA_WIDE || group->source == RT_SOURCE_PMA) {
		if (sources->slot && read_block(group, sources, start))
			method = RT_METHOD_PROBE;
	} else if (group->source == RT_SOURCE_HW && !sources->no_netlink) {
		files = read_at_once(group, sources, start, read_netlink);
		method = sources->no_netlink ? RT_METHOD_FILES : RT_METHOD_NETLINK;
	} else if (group->source == RT_SOURCE_ETHTOOL || group->source == RT_SOURCE_RXE) {
		read_at_once(group, sources, start,
			     group->source == RT_SOURCE_RXE ? read_rxe : read_ethtool);
		method = RT_METHOD_OWN;
	}
	/* Whatever is still missing: all of it, or the odd one such as `lifespan`. */
	for (size_t i = 0; files && i < group->n_inputs; i++)
		read_file(group, &group->inputs[i], sources, start);
	if (method != RT_METHOD_PROBE) {
		group->uncertainty_ns = (rt_now() - start) / 2;
		group->stamp = start + group->uncertainty_ns;
	}
	atomic_store_explicit(&group->method, method, memory_order_relaxed);
}

/* Another reader may have filled the cache, so a value can be a whole lifespan old. */
uint64_t rt_group_cache_ns(const struct rt_read_group *group, const struct rt_sources *sources)
{
	char path[sizeof(group->inputs->path) + sizeof("lifespan")];
	uint64_t lifespan_ms;

	if ((group->source != RT_SOURCE_HW && group->source != RT_SOURCE_DEVICE) ||
	    group->method != RT_METHOD_FILES || !sources->keep_open)
		return 0;
	RT_COPY(path, group->inputs->path);
	memcpy(strrchr(path, '/') + 1, "lifespan", sizeof("lifespan"));
	if (rt_read_number(sources->device, path, &lifespan_ms))
		lifespan_ms = 10;
	return 4 * (lifespan_ms * RT_MS + MAX_JIFFY_NS);
}
