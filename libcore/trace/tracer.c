#include "libcore/trace/tracer.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "libcore/ring/kernel.h"
#include "libcore/ring/mirror.h"
#include "libcore/trace/hooks.h"
#include "libcore/trace/verify.h"
#include "trace.skel.h"

#define POLL_NS (20 * RT_MS)
/* Events are held this long and sorted, since a later event from another CPU may arrive first. */
#define REORDER_NS (40 * RT_MS)
/* How long rt_tracer_finish() waits for calls in progress. Registering much memory is slow. */
#define MAX_CALL_NS (3 * RT_SEC)
#define MIN_CPU_RING_BYTES ((size_t)512 << 10)

struct rt_tracer {
	struct rt_host *host;
	struct rt_tracer_config config;
	struct trace_bpf *bpf;
	struct rt_layout layout;
	struct rt_hooks hooks;
	struct rt_kring ring;
	struct trace_event *held;
	size_t n_held;
	uint64_t lost, dropped, last_ns, next_rescan; /* `lost` counts the losses reported so far */
	bool out_of_order, choice_failed;
};

static void note_gap(const struct rt_tracer *tracer, struct rt_trace_gap gap)
{
	tracer->config.on_gap(tracer->config.context, &gap);
}

/*
 * `any` says whether one of the device's ports so far is selected. Returns 1 if the port is
 * selected and the probes have dropped its events until now.
 */
static int choose_port(const struct rt_tracer *tracer, const struct rt_port_addr *addr,
		       uint32_t dev_index, bool *any)
{
	const struct rt_selection *selection = &tracer->config.selection;
	int map = bpf_map__fd(tracer->bpf->maps.ports), err;
	struct trace_port key = { dev_index, addr->number };
	bool before = !selection->ports, chosen;
	struct rt_probe_scope scope;

	rt_probe_enter(&scope);
	bpf_map_lookup_elem(map, &key, &before);
	/* A port that was selected stays selected when its device is renamed. */
	chosen = rt_selects(selection, addr) || (before && !rt_excludes(selection, addr));
	*any = chosen || (*any && !addr->first);
	err = bpf_map_update_elem(map, &key, &chosen, BPF_ANY);
	if (!err)
		err = bpf_map_update_elem(map, &(struct trace_port){ dev_index }, any, BPF_ANY);
	rt_probe_leave(&scope);
	return err ? err : chosen && !before;
}

/* Puts the selection in the `ports` map. Until the next rescan, a new port gets `by_default`. */
static void choose_ports(struct rt_tracer *tracer)
{
	const struct rt_selection *selection = &tracer->config.selection;
	bool any = false, first_scan = !tracer->next_rescan;
	struct rt_port_addrs all;

	tracer->next_rescan = rt_now() + RT_SEC;
	if (!selection->ports && !selection->exclude)
		return;
	rt_host_refresh(tracer->host);
	rt_scan(&tracer->host->root, &all);
	for (size_t i = 0; i < all.count; i++) {
		const struct rt_port_addr *addr = &all.addrs[i];
		int64_t index = rt_host_index(tracer->host, addr->device.name, NULL);
		int err = 0;

		/* Later on, a device that netlink lacks is one that is coming or going. */
		if (index >= 0)
			err = choose_port(tracer, addr, (uint32_t)index, &any);
		else if (first_scan && rt_selects(selection, addr) == !!selection->ports)
			err = -ENODEV;
		if (err > 0 && !first_scan)
			note_gap(tracer,
				 (struct rt_trace_gap){ "the first events", addr->device.name,
							RT_GAP_NEW_PORT });
		if (err < 0 && !tracer->choice_failed)
			note_gap(tracer,
				 (struct rt_trace_gap){ "the selected ports", addr->device.name,
							RT_GAP_ERROR, err });
		tracer->choice_failed |= err < 0;
	}
	free(all.addrs);
}

static int load_layout(struct rt_layout *layout)
{
	const struct rt_module *core = &layout->modules[RT_MODULE_CORE];
	int err = rt_layout_load(layout);

	if (err)
		return err == -ENOMEM ? err : -ENODATA;
	if (core->has_types)
		return 0;
	return core->out_of_tree && !core->btf ? -ENOEXEC : -ENODATA;
}

static int load(struct rt_tracer *tracer)
{
	const struct rt_tracer_config *config = &tracer->config;
	size_t size = rt_page_size(), cpus = (size_t)MAX(libbpf_num_possible_cpus(), 1);
	bool perf =
		config->transport == RT_TRANSPORT_PERF ||
		(!config->transport && libbpf_probe_bpf_map_type(BPF_MAP_TYPE_RINGBUF, NULL) != 1);
	struct trace_bpf *bpf = tracer->bpf = trace_bpf__open();
	struct rt_pid_namespace pid_namespace;
	int err = bpf ? rt_pid_namespace(&pid_namespace) : rt_errno();

	if (err)
		return err;
	while (size < config->ring_size)
		size *= 2;
	bpf->rodata->use_perf = perf;
	bpf->rodata->only_failed = config->only_failed;
	bpf->rodata->only_pid = config->pid;
	bpf->rodata->follow_children = config->children;
	bpf->rodata->by_default = !config->selection.ports;
	bpf->rodata->namespace_inode = pid_namespace.inode;
	bpf->rodata->wake_at = size / 4;
	bpf->rodata->tracer_pid = (uint32_t)getpid();
	bpf->rodata->tracer_tid = (uint32_t)gettid();
	memcpy(bpf->rodata->places, tracer->layout.places, sizeof(tracer->layout.places));
	bpf_map__set_max_entries(bpf->maps.ring, (uint32_t)size);
	bpf_map__set_autocreate(perf ? bpf->maps.ring : bpf->maps.perf_rings, false);
	if (!config->children)
		bpf_map__set_max_entries(bpf->maps.children, 1);
	err = trace_bpf__load(bpf);
	if (err)
		return err;
	return rt_kring_open(&tracer->ring,
			     bpf_map__fd(perf ? bpf->maps.perf_rings : bpf->maps.ring),
			     MAX(size / cpus, MIN(size, MIN_CPU_RING_BYTES)));
}

static int verify_and_attach(struct rt_tracer *tracer)
{
	struct trace_bpf *bpf = tracer->bpf;
	int unverified =
		rt_layout_verify(bpf->obj, &bpf->bss->witness, tracer->host, &tracer->config);
	struct rt_probe_scope scope;
	int err;

	if (unverified == -EPROTO)
		return unverified;
	choose_ports(tracer);
	rt_probe_enter(&scope);
	err = rt_hooks_attach(&tracer->hooks, bpf->obj, &tracer->layout, &tracer->config);
	rt_probe_leave(&scope);
	if (!err && unverified)
		note_gap(tracer, (struct rt_trace_gap){ "the types", "ib_core", RT_GAP_UNVERIFIED,
							unverified });
	return err;
}

int rt_tracer_open(struct rt_tracer **out, struct rt_host *host,
		   const struct rt_tracer_config *config)
{
	struct rt_probe_scope scope;
	struct rt_tracer *tracer;
	int err;

	if (!rt_probe_permitted(RT_NEEDS_KPROBES))
		return -EPERM;
	if (faccessat(host->root.fd, RT_CLASS_DIR, F_OK, 0))
		return -ENOENT;
	tracer = calloc(1, sizeof(*tracer));
	if (!tracer)
		return -ENOMEM;
	tracer->host = host;
	tracer->config = *config;
	rt_probe_set_log(config->log);
	rt_probe_enter(&scope);
	err = load_layout(&tracer->layout);
	if (!err)
		err = load(tracer);
	rt_probe_leave(&scope);
	if (!err)
		err = verify_and_attach(tracer);
	rt_layout_free_btf(&tracer->layout);
	malloc_trim(0); /* the kernel's types are megabytes */
	if (err)
		rt_tracer_close(tracer);
	else
		*out = tracer;
	return err;
}

static void hold(void *context, const void *data, size_t length)
{
	struct rt_tracer *tracer = context;
	struct trace_event *event;

	if (length < sizeof(*event) || RT_GROW(tracer->held, tracer->n_held)) {
		tracer->dropped++;
		return;
	}
	event = memcpy(&tracer->held[tracer->n_held++], data, sizeof(*event));
	/* As `ps` shows a module. */
	if (event->of_kernel)
		snprintf(event->comm, sizeof(event->comm), "[%.13s]",
			 ((const struct trace_event *)data)->comm);
	tracer->out_of_order |= event > tracer->held && event[-1].mono_ns > event->mono_ns;
}

static int by_time(const void *a, const void *b)
{
	uint64_t x = ((const struct trace_event *)a)->mono_ns,
		 y = ((const struct trace_event *)b)->mono_ns;

	return (x > y) - (x < y);
}

static void hand_over(struct rt_tracer *tracer, uint64_t before, rt_event_fn *fn, void *context)
{
	uint64_t now = rt_now(), lost = __atomic_load_n(&tracer->bpf->bss->lost, __ATOMIC_RELAXED) +
					tracer->dropped;
	size_t count = 0;

	rt_kring_drain(&tracer->ring, hold, tracer);
	if (lost != tracer->lost)
		hold(tracer,
		     &(struct trace_event){ now, .bytes = lost - tracer->lost, .kind = TRACE_LOST,
					    .qpn = TRACE_UNKNOWN },
		     sizeof(struct trace_event));
	tracer->lost = lost;
	if (tracer->out_of_order)
		qsort(tracer->held, tracer->n_held, sizeof(*tracer->held), by_time);
	tracer->out_of_order = false;
	for (; count < tracer->n_held && tracer->held[count].mono_ns < before; count++) {
		/* A virtual CPU can stall beyond REORDER_NS, but times must not go back. */
		tracer->last_ns = tracer->held[count].mono_ns =
			MAX(tracer->held[count].mono_ns, tracer->last_ns);
		fn(context, &tracer->held[count]);
	}
	if (count)
		memmove(tracer->held, tracer->held + count,
			(tracer->n_held -= count) * sizeof(*tracer->held));
}

void rt_tracer_poll(struct rt_tracer *tracer, uint64_t deadline, rt_event_fn *fn, void *context)
{
	rt_kring_wait(&tracer->ring, MIN(deadline, rt_now() + POLL_NS));
	hand_over(tracer, rt_now() - REORDER_NS, fn, context);
	if (rt_now() >= tracer->next_rescan)
		choose_ports(tracer);
}

/* Counts the selected calls that have been entered, and whose return has not been seen. */
static uint64_t count_unreturned(const struct rt_tracer *tracer)
{
	int map = bpf_map__fd(tracer->bpf->maps.calls);
	struct trace_call_key key;
	struct rt_probe_scope scope;
	struct trace_call call;
	uint64_t count = 0;

	rt_probe_enter(&scope);
	for (void *last = NULL; bpf_map_get_next_key(map, last, &key) == 0; last = &key)
		count += bpf_map_lookup_elem(map, &key, &call) == 0 && call.wanted;
	rt_probe_leave(&scope);
	return count;
}

void rt_tracer_finish(struct rt_tracer *tracer, rt_event_fn *fn, void *context)
{
	choose_ports(tracer);
	/* The ring is not drained while the probes are being detached, so stop new events first. */
	__atomic_store_n(&tracer->bpf->bss->stopped, true, __ATOMIC_RELAXED);
	for (uint64_t start = rt_now();
	     rt_now() < start + (count_unreturned(tracer) ? MAX_CALL_NS : POLL_NS);)
		rt_tracer_poll(tracer, rt_now() + POLL_NS, fn, context);
	rt_hooks_detach(&tracer->hooks);
	tracer->dropped += count_unreturned(tracer);
	hand_over(tracer, RT_NEVER, fn, context);
	for (size_t id = 0; id < RT_MODULES; id++) {
		const struct rt_module *module = &tracer->layout.modules[id];

		if (rt_module_is_new(module))
			note_gap(tracer, (struct rt_trace_gap){ "all events", module->name,
								RT_GAP_NEW_MODULE });
	}
}

const char *rt_tracer_transport(const struct rt_tracer *tracer)
{
	return tracer->ring.perf ? "perf" : "ringbuf";
}

void rt_tracer_close(struct rt_tracer *tracer)
{
	if (!tracer)
		return;
	rt_hooks_detach(&tracer->hooks);
	rt_kring_close(&tracer->ring);
	trace_bpf__destroy(tracer->bpf);
	free(tracer->held);
	free(tracer);
}
