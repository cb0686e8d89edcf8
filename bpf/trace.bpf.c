// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Control-path events. A call is saved on entry, while its objects exist, and sent on return. */
#include "bpf/rdma_types.h"
#include "bpf/trace.h"

#define MAX_ERRNO 4095
#define MAX_NAMESPACE_DEPTH 33
#define ATTR_STATE (1 << 0)
#define ATTR_PORT (1 << 5)
#define ATTR_AV (1 << 7)
#define ATTR_DEST_QPN (1 << 20)
#define AH_HAS_GRH 1
#define EVENT_DEVICE_FATAL 8

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile bool use_perf, only_failed, by_default, follow_children;
const volatile __u64 namespace_inode, wake_at;
const volatile __u32 only_pid;

__u64 lost;
bool stopped;

#define MAP(name, kind, key_type, value_type, entries) \
	struct {                                       \
		__uint(type, kind);                    \
		__uint(max_entries, entries);          \
		__type(key, key_type);                 \
		__type(value, value_type);             \
	} name SEC(".maps")

MAP(calls, BPF_MAP_TYPE_HASH, struct trace_call_key, struct trace_call, 4096);
MAP(states, BPF_MAP_TYPE_LRU_HASH, __u64, __u32, 131072); /* struct ib_qp keeps no state */
MAP(ports, BPF_MAP_TYPE_HASH, struct trace_port, bool, 8192);
MAP(children, BPF_MAP_TYPE_HASH, __u32, bool, 32768);
MAP(perf_rings, BPF_MAP_TYPE_PERF_EVENT_ARRAY, __u32, __u32, 0);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

/* Returns the task's pid in the tracer's pid namespace, or 0 if it has none there. */
static __noinline __u32 process_id(const struct task_struct *task)
{
	const struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	const char *numbers = (const char *)pid + bpf_core_field_offset(pid->numbers);
	unsigned levels = BPF_CORE_READ(pid, level);

	for (unsigned level = 0; level < MAX_NAMESPACE_DEPTH && level <= levels; level++) {
		const struct upid *upid =
			(const void *)(numbers + level * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(upid, ns, ns.inum) == namespace_inode)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

static __always_inline bool is_followed(const struct task_struct *task, __u32 pid)
{
	__u32 tgid = BPF_CORE_READ(task, tgid);

	return pid == only_pid || (follow_children && bpf_map_lookup_elem(&children, &tgid));
}

/* Fills in the pid and comm from `task`, which may be NULL. Returns whether the event is wanted. */
static __always_inline bool set_owner(struct trace_event *event, const struct task_struct *task)
{
	if (!task)
		return !only_pid;
	event->pid = process_id(task);
	BPF_CORE_READ_STR_INTO(&event->comm, task, group_leader, comm);
	return !only_pid || is_followed(task, event->pid);
}

static __always_inline bool set_device(struct trace_event *event, const struct ib_device *device)
{
	struct trace_port key = { BPF_CORE_READ(device, index), event->port };
	const bool *chosen = device ? bpf_map_lookup_elem(&ports, &key) : NULL;

	BPF_CORE_READ_STR_INTO(&event->device, device, name);
	return !stopped && (chosen ? *chosen : by_default);
}

/* Waking the reader costs more than the rest of a probe, so do it only from `wake_at` bytes. */
static __always_inline void send(void *context, struct trace_event *event)
{
	long err;

	event->mono_ns = bpf_ktime_get_ns();
	if (use_perf)
		err = bpf_perf_event_output(context, &perf_rings, BPF_F_CURRENT_CPU, event,
					    sizeof(*event));
	else
		err = bpf_ringbuf_output(&ring, event, sizeof(*event),
					 bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= wake_at ?
						 BPF_RB_FORCE_WAKEUP :
						 BPF_RB_NO_WAKEUP);
	if (err)
		__sync_fetch_and_add(&lost, 1);
}

static __always_inline struct trace_call_key key_of(enum trace_kind kind)
{
	return (struct trace_call_key){ (__u32)bpf_get_current_pid_tgid(), kind };
}

static __always_inline int enter(struct trace_call *call, const struct ib_device *device)
{
	struct trace_call_key key = key_of(call->event.kind);
	const struct trace_call *stale = bpf_map_lookup_elem(&calls, &key);

	/* A stale entry is a missed return: the kernel limits the kretprobes in flight. */
	if (stale && stale->wanted)
		__sync_fetch_and_add(&lost, 1);
	call->wanted = set_owner(&call->event, (void *)bpf_get_current_task()) &&
		       set_device(&call->event, device);
	call->event.mono_ns = bpf_ktime_get_ns();
	if (bpf_map_update_elem(&calls, &key, call, BPF_ANY) && call->wanted)
		__sync_fetch_and_add(&lost, 1);
	return 0;
}

static __always_inline struct trace_call *pending(enum trace_kind kind)
{
	struct trace_call_key key = key_of(kind);

	return bpf_map_lookup_elem(&calls, &key);
}

static __always_inline int leave(void *context, struct trace_call *call, int error)
{
	struct trace_call_key key;

	if (!call)
		return 0;
	key = key_of(call->event.kind);
	call->event.error = error;
	call->event.latency_ns = bpf_ktime_get_ns() - call->event.mono_ns;
	if (call->wanted && (error || !only_failed))
		send(context, &call->event);
	bpf_map_delete_elem(&calls, &key);
	return 0;
}

static __always_inline int enter_create(const struct ib_device *device,
					const struct ib_qp_init_attr *attr)
{
	struct trace_call call = { .event = { .kind = TRACE_QP_CREATE,
					      .qpn = TRACE_UNKNOWN,
					      .code = BPF_CORE_READ(attr, qp_type) } };

	return enter(&call, device);
}

SEC("kprobe")
int create_user(struct pt_regs *regs)
{
	return enter_create((void *)PT_REGS_PARM1(regs), (void *)PT_REGS_PARM3(regs));
}

SEC("kprobe")
int create_kernel(struct pt_regs *regs)
{
	const struct ib_pd *pd = (void *)PT_REGS_PARM1(regs);

	return enter_create(BPF_CORE_READ(pd, device), (void *)PT_REGS_PARM2(regs));
}

SEC("kretprobe")
int created(struct pt_regs *regs)
{
	struct trace_call *call = pending(TRACE_QP_CREATE);
	__u64 result = PT_REGS_RC(regs);
	__u32 state = IB_QPS_RESET;

	if (!call || result >= (__u64)-MAX_ERRNO)
		return leave(regs, call, (int)result);
	call->event.qpn = BPF_CORE_READ((struct ib_qp *)result, qp_num);
	bpf_map_update_elem(&states, &result, &state, BPF_ANY);
	return leave(regs, call, 0);
}

static __always_inline int enter_qp(struct trace_call *call, const struct ib_qp *qp)
{
	call->qp = (__u64)qp;
	call->event.qpn = BPF_CORE_READ(qp, qp_num);
	if (!call->event.port)
		call->event.port = BPF_CORE_READ_BITFIELD_PROBED(qp, port);
	return enter(call, BPF_CORE_READ(qp, device));
}

SEC("kprobe")
int modify(struct pt_regs *regs)
{
	struct trace_call call = { .event.kind = TRACE_QP_MODIFY };
	const struct ib_qp_attr *attr = (void *)PT_REGS_PARM2(regs);
	struct trace_event *event = &call.event;
	__u64 qp = PT_REGS_PARM1(regs), mask = PT_REGS_PARM3(regs);
	const __u32 *state = bpf_map_lookup_elem(&states, &qp);

	event->modify.from = state ? *state : TRACE_UNKNOWN;
	event->modify.to = mask & ATTR_STATE ? BPF_CORE_READ(attr, qp_state) : event->modify.from;
	event->modify.peer_qpn =
		mask & ATTR_DEST_QPN ? BPF_CORE_READ(attr, dest_qp_num) : TRACE_UNKNOWN;
	if (mask & ATTR_PORT)
		event->port = BPF_CORE_READ_BITFIELD_PROBED(attr, port_num);
	if (mask & ATTR_AV && BPF_CORE_READ(attr, ah_attr.ah_flags) & AH_HAS_GRH)
		BPF_CORE_READ_INTO(&event->modify.peer_gid, attr, ah_attr.grh.dgid.raw);
	if (mask & ATTR_AV && BPF_CORE_READ(attr, ah_attr.type) == RDMA_AH_ATTR_TYPE_IB)
		event->modify.peer_lid = BPF_CORE_READ(attr, ah_attr.ib.dlid);
	return enter_qp(&call, (void *)qp);
}

SEC("kretprobe")
int modified(struct pt_regs *regs)
{
	struct trace_call *call = pending(TRACE_QP_MODIFY);

	if (call && !(int)PT_REGS_RC(regs))
		bpf_map_update_elem(&states, &call->qp, &call->event.modify.to, BPF_ANY);
	return leave(regs, call, (int)PT_REGS_RC(regs));
}

SEC("kprobe")
int destroy(struct pt_regs *regs)
{
	struct trace_call call = { .event.kind = TRACE_QP_DESTROY };
	__u64 qp = PT_REGS_PARM1(regs);

	/* Forget the state now, before another queue pair can get the same address. */
	bpf_map_delete_elem(&states, &qp);
	return enter_qp(&call, (void *)qp);
}

SEC("kretprobe")
int destroyed(struct pt_regs *regs)
{
	return leave(regs, pending(TRACE_QP_DESTROY), (int)PT_REGS_RC(regs));
}

/* Times the whole request, to include the firmware's time and failures before memory is pinned. */
SEC("kprobe")
int reg(struct pt_regs *regs)
{
	struct trace_call call = { .event = { .kind = TRACE_MR_REG, .qpn = TRACE_UNKNOWN } };
	const struct uverbs_attr_bundle *bundle = (void *)PT_REGS_PARM1(regs);

	if (!bpf_core_type_exists(struct ib_uverbs_file))
		return 0;
	return enter(&call, BPF_CORE_READ(bundle, ufile, ucontext, device));
}

/* These functions also pin the memory of queues, but then no registration is pending. */
static __always_inline int pin(__u64 bytes, bool dmabuf)
{
	struct trace_call *call = pending(TRACE_MR_REG);

	if (call) {
		call->event.bytes = bytes;
		call->event.code = dmabuf;
	}
	return 0;
}

SEC("kprobe")
int pin_arg3(struct pt_regs *regs)
{
	return pin(PT_REGS_PARM3(regs), false);
}

SEC("kprobe")
int pin_arg5(struct pt_regs *regs)
{
	return pin(PT_REGS_PARM5(regs), false);
}

SEC("kprobe")
int dmabuf_arg3(struct pt_regs *regs)
{
	return pin(PT_REGS_PARM3(regs), true);
}

SEC("kprobe")
int dmabuf_arg4(struct pt_regs *regs)
{
	return pin(PT_REGS_PARM4(regs), true);
}

SEC("kretprobe")
int registered(struct pt_regs *regs)
{
	return leave(regs, pending(TRACE_MR_REG), (int)PT_REGS_RC(regs));
}

SEC("kprobe")
int dereg(struct pt_regs *regs)
{
	const struct ib_mr *mr = (void *)PT_REGS_PARM1(regs);
	struct trace_call call = { .event = { .kind = TRACE_MR_DEREG,
					      .qpn = TRACE_UNKNOWN,
					      .bytes = BPF_CORE_READ(mr, length) } };

	return enter(&call, BPF_CORE_READ(mr, device));
}

SEC("kretprobe")
int deregistered(struct pt_regs *regs)
{
	return leave(regs, pending(TRACE_MR_DEREG), (int)PT_REGS_RC(regs));
}

/* The events below come in workers and interrupts, so their owner is not the current task. */
SEC("raw_tp")
int connection(struct bpf_raw_tracepoint_args *context)
{
	const struct rdma_id_private *id = (void *)context->args[0];
	const struct rdma_cm_event *cm = (void *)context->args[1];
	struct trace_event event = { .kind = TRACE_CM };

	if (!bpf_core_type_exists(struct rdma_id_private))
		return 0;
	event.code = BPF_CORE_READ(cm, event);
	event.error = BPF_CORE_READ(cm, status);
	event.port = BPF_CORE_READ_BITFIELD_PROBED(id, id.port_num);
	event.qpn = BPF_CORE_READ(id, qp_num) ?: TRACE_UNKNOWN;
	bpf_core_read(event.addresses[0], TRACE_ADDRESS_SIZE, &id->id.route.addr.src_addr);
	bpf_core_read(event.addresses[1], TRACE_ADDRESS_SIZE, &id->id.route.addr.dst_addr);
	if ((event.error || !only_failed) && set_owner(&event, BPF_CORE_READ(id, res.task)) &&
	    set_device(&event, BPF_CORE_READ(id, id.device)))
		send(context, &event);
	return 0;
}

static __always_inline int async(struct pt_regs *regs, struct trace_event *event, bool wanted)
{
	const struct ib_event *source = (void *)PT_REGS_PARM1(regs);

	event->kind = TRACE_ASYNC;
	event->code = BPF_CORE_READ(source, event);
	if (wanted && !only_failed && set_device(event, BPF_CORE_READ(source, device)))
		send(regs, event);
	return 0;
}

/* A port's events have no owner, so the pid filter lets them through. */
SEC("kprobe")
int port_event(struct pt_regs *regs)
{
	const struct ib_event *source = (void *)PT_REGS_PARM1(regs);
	struct trace_event event = { .qpn = TRACE_UNKNOWN };

	if (BPF_CORE_READ(source, event) != EVENT_DEVICE_FATAL)
		event.port = BPF_CORE_READ_BITFIELD_PROBED(source, element.port_num);
	return async(regs, &event, true);
}

SEC("kprobe")
int qp_event(struct pt_regs *regs)
{
	const struct ib_event *source = (void *)PT_REGS_PARM1(regs);
	const struct ib_qp *qp = BPF_CORE_READ(source, element.qp);
	struct trace_event event = { .qpn = BPF_CORE_READ(qp, qp_num),
				     .port = BPF_CORE_READ_BITFIELD_PROBED(qp, port) };

	return async(regs, &event, set_owner(&event, BPF_CORE_READ(qp, res.task)));
}

SEC("kprobe")
int cq_event(struct pt_regs *regs)
{
	const struct ib_event *source = (void *)PT_REGS_PARM1(regs);
	const struct ib_cq *cq = BPF_CORE_READ(source, element.cq);
	struct trace_event event = { .qpn = TRACE_UNKNOWN };

	return async(regs, &event, set_owner(&event, BPF_CORE_READ(cq, res.task)));
}

SEC("raw_tp")
int forked(struct bpf_raw_tracepoint_args *context)
{
	const struct task_struct *parent = (void *)context->args[0],
				 *child = (void *)context->args[1];
	__u32 tgid = BPF_CORE_READ(child, tgid);
	bool yes = true;

	if (is_followed(parent, process_id(parent)))
		bpf_map_update_elem(&children, &tgid, &yes, BPF_ANY);
	else
		bpf_map_delete_elem(&children, &tgid);
	return 0;
}

/* Forget a child when it is freed. Its queue pairs are destroyed after sched_process_exit. */
SEC("raw_tp")
int freed(struct bpf_raw_tracepoint_args *context)
{
	const struct task_struct *task = (void *)context->args[0];
	__u32 pid = BPF_CORE_READ(task, pid);

	bpf_map_delete_elem(&children, &pid);
	return 0;
}
