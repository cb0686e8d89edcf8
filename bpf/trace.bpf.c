// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Control-path events. A call is saved on entry, while its objects exist, and sent on return. */
#include "bpf/rdma_types.h"
#include "bpf/trace.h"
#include "bpf/trace_layout.h"

#define MAX_ERRNO 4095
#define MAX_NAMESPACE_DEPTH 33
#define MASK_STATE (1 << 0)
#define MASK_PORT (1 << 5)
#define MASK_AV (1 << 7)
#define MASK_DEST_QPN (1 << 20)
#define AH_HAS_GRH 1
#define AH_TYPE_IB 1
#define EVENT_DEVICE_FATAL 8
#define EVENT_GID_CHANGE 18
#define QP_STATE_RESET 0
#define QP_TYPE_SMI 0
#define QP_TYPE_XRC_TARGET 10
#define DRIVER_MLX5 1
#define MAX_CALL_DEPTH 3

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile bool use_perf, only_failed, by_default, follow_children;
const volatile __u64 namespace_inode, wake_at;
const volatile __u32 only_pid, tracer_pid, tracer_tid;
const volatile struct trace_place places[TRACE_N_MEMBERS];

__u64 lost;
bool stopped;
struct trace_witness witness;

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

#define ADDRESS(object, member) ((const char *)(object) + places[MEMBER_##member].offset)
#define NUMBER(object, member) read_number(ADDRESS(object, member), places[MEMBER_##member].size)
#define POINTER(object, member) ((const void *)NUMBER(object, member))

/* Members change their width between versions. Every architecture in kprobe.h is little-endian. */
static __always_inline __u64 read_number(const void *address, __u32 size)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, size < sizeof(value) ? size : sizeof(value), address);
	return value;
}

/* Returns the thread's id in the tracer's pid namespace, or 0 if it has none there. */
static __noinline __u32 thread_id(const struct task_struct *task)
{
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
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

static __always_inline __u32 process_id(const struct task_struct *task)
{
	return thread_id(BPF_CORE_READ(task, group_leader));
}

static __always_inline bool is_followed(const struct task_struct *task, __u32 pid)
{
	__u32 tgid = BPF_CORE_READ(task, tgid);

	return pid == only_pid || (follow_children && bpf_map_lookup_elem(&children, &tgid));
}

/*
 * Fills in the pid and comm. An object of the kernel has the name of its `module`, and any other
 * belongs to `task`. Either may be NULL. Returns whether the event is wanted.
 */
static __always_inline bool set_owner(struct trace_event *event, const struct task_struct *task,
				      const char *module)
{
	if (module) {
		event->of_kernel = true;
		bpf_probe_read_kernel_str(event->comm, sizeof(event->comm), module);
	}
	if (module || !task)
		return !only_pid;
	event->pid = process_id(task);
	BPF_CORE_READ_STR_INTO(&event->comm, task, group_leader, comm);
	return !only_pid || is_followed(task, event->pid);
}

static __always_inline bool set_device(struct trace_event *event, const void *device)
{
	struct trace_port key = { NUMBER(device, DEVICE_INDEX), event->port };
	const bool *chosen = device ? bpf_map_lookup_elem(&ports, &key) : NULL;

	bpf_probe_read_kernel_str(event->device, sizeof(event->device),
				  ADDRESS(device, DEVICE_NAME));
	return !stopped && (chosen ? *chosen : by_default);
}

/* mlx5 leaves 0 in a queue pair whose number it keeps elsewhere, such as a DC target. */
static __always_inline __u32 qp_number(const void *qp)
{
	__u32 qpn = NUMBER(qp, QP_NUMBER);

	if (!qpn && NUMBER(qp, QP_TYPE) != QP_TYPE_SMI &&
	    NUMBER(POINTER(qp, QP_DEVICE), DEVICE_DRIVER) == DRIVER_MLX5)
		return TRACE_UNKNOWN;
	return qpn;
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

static __always_inline struct trace_call_key key_of(enum trace_kind kind, __u32 depth)
{
	return (struct trace_call_key){ (__u32)bpf_get_current_pid_tgid(), kind, depth };
}

/* Returns the thread's innermost call of this kind, or NULL. */
static __always_inline struct trace_call *pending(enum trace_kind kind)
{
	struct trace_call *innermost = NULL;

	for (__u32 depth = 0; depth < MAX_CALL_DEPTH; depth++) {
		struct trace_call_key key = key_of(kind, depth);
		struct trace_call *call = bpf_map_lookup_elem(&calls, &key);

		if (!call)
			break;
		innermost = call;
	}
	return innermost;
}

/*
 * Returns how many calls of this kind the new one lies within. Those lie higher on the stack. Any
 * other has returned unseen, since the kernel limits the kretprobes in flight.
 */
static __noinline __u32 drop_stale_calls(enum trace_kind kind, __u64 stack)
{
	__u32 outer = 0;

	for (__u32 depth = 0; depth < MAX_CALL_DEPTH; depth++) {
		struct trace_call_key key = key_of(kind, depth);
		const struct trace_call *call = bpf_map_lookup_elem(&calls, &key);

		if (!call)
			break;
		if (call->stack > stack && depth + 1 < MAX_CALL_DEPTH) {
			outer = depth + 1;
			continue;
		}
		if (call->wanted)
			__sync_fetch_and_add(&lost, 1);
		bpf_map_delete_elem(&calls, &key);
	}
	return outer;
}

/* `module` owns the call's object, or is NULL if the caller does. */
static __always_inline int enter(struct pt_regs *regs, struct trace_call *call, const void *device,
				 const char *module)
{
	struct trace_call_key key;

	call->stack = PT_REGS_SP(regs);
	call->depth = drop_stale_calls(call->event.kind, call->stack);
	call->wanted = set_owner(&call->event, (void *)bpf_get_current_task(), module) &&
		       set_device(&call->event, device);
	call->event.mono_ns = bpf_ktime_get_ns();
	key = key_of(call->event.kind, call->depth);
	if (bpf_map_update_elem(&calls, &key, call, BPF_ANY) && call->wanted)
		__sync_fetch_and_add(&lost, 1);
	return 0;
}

static __always_inline int leave(void *context, struct trace_call *call, int error)
{
	struct trace_call_key key;

	if (!call)
		return 0;
	key = key_of(call->event.kind, call->depth);
	call->event.error = error;
	call->event.latency_ns = bpf_ktime_get_ns() - call->event.mono_ns;
	if (call->wanted && (error || (!only_failed && key.kind != TRACE_CQ_CREATE)))
		send(context, &call->event);
	bpf_map_delete_elem(&calls, &key);
	return 0;
}

static __always_inline int enter_create(struct pt_regs *regs, const void *device, const void *attr,
					const char *module)
{
	struct trace_call call = { .event = { .kind = TRACE_QP_CREATE,
					      .qpn = TRACE_UNKNOWN,
					      .code = NUMBER(attr, INIT_TYPE) } };

	return enter(regs, &call, device, module);
}

SEC("kprobe")
int create_user(struct pt_regs *regs)
{
	return enter_create(regs, (void *)PT_REGS_PARM1(regs), (void *)PT_REGS_PARM3(regs), NULL);
}

SEC("kprobe")
int create_kernel(struct pt_regs *regs)
{
	return enter_create(regs, POINTER(PT_REGS_PARM1(regs), PD_DEVICE),
			    (void *)PT_REGS_PARM2(regs), (void *)PT_REGS_PARM3(regs));
}

SEC("kretprobe")
int created(struct pt_regs *regs)
{
	struct trace_call *call = pending(TRACE_QP_CREATE);
	__u64 result = PT_REGS_RC(regs);
	__u32 state = QP_STATE_RESET;

	if (!call || result >= (__u64)-MAX_ERRNO)
		return leave(regs, call, (int)result);
	call->event.qpn = qp_number((void *)result);
	bpf_map_update_elem(&states, &result, &state, BPF_ANY);
	return leave(regs, call, 0);
}

static __always_inline int enter_qp(struct pt_regs *regs, struct trace_call *call)
{
	const void *qp = (void *)PT_REGS_PARM1(regs);
	/* The kernel files an XRC target as its own, although a program has made it. */
	const char *module =
		NUMBER(qp, QP_TYPE) == QP_TYPE_XRC_TARGET ? NULL : POINTER(qp, QP_MODULE);

	call->qp = (__u64)qp;
	call->event.qpn = qp_number(qp);
	if (!call->event.port)
		call->event.port = NUMBER(qp, QP_PORT);
	return enter(regs, call, POINTER(qp, QP_DEVICE), module);
}

SEC("kprobe")
int modify(struct pt_regs *regs)
{
	struct trace_call call = { .event.kind = TRACE_QP_MODIFY };
	const void *attr = (void *)PT_REGS_PARM2(regs);
	struct trace_event *event = &call.event;
	__u64 qp = PT_REGS_PARM1(regs), mask = PT_REGS_PARM3(regs);
	const __u32 *state = bpf_map_lookup_elem(&states, &qp);

	event->modify.from = state ? *state : TRACE_UNKNOWN;
	event->modify.to = mask & MASK_STATE ? NUMBER(attr, ATTR_STATE) : event->modify.from;
	event->modify.peer_qpn = mask & MASK_DEST_QPN ? NUMBER(attr, ATTR_PEER_QPN) : TRACE_UNKNOWN;
	if (mask & MASK_PORT)
		event->port = NUMBER(attr, ATTR_PORT);
	if (mask & MASK_AV && NUMBER(attr, ATTR_AH_FLAGS) & AH_HAS_GRH)
		bpf_probe_read_kernel(event->modify.peer_gid, sizeof(event->modify.peer_gid),
				      ADDRESS(attr, ATTR_PEER_GID));
	if (mask & MASK_AV && NUMBER(attr, ATTR_AH_TYPE) == AH_TYPE_IB)
		event->modify.peer_lid = NUMBER(attr, ATTR_PEER_LID);
	return enter_qp(regs, &call);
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
	return enter_qp(regs, &call);
}

SEC("kretprobe")
int destroyed(struct pt_regs *regs)
{
	return leave(regs, pending(TRACE_QP_DESTROY), (int)PT_REGS_RC(regs));
}

/* For the handler of a program's request. */
static __always_inline int enter_request(struct pt_regs *regs, enum trace_kind kind)
{
	struct trace_call call = { .event = { .kind = kind, .qpn = TRACE_UNKNOWN } };
	const void *file = POINTER(PT_REGS_PARM1(regs), BUNDLE_FILE);

	return enter(regs, &call, POINTER(POINTER(file, FILE_CONTEXT), CONTEXT_DEVICE), NULL);
}

SEC("kprobe")
int create_cq(struct pt_regs *regs)
{
	return enter_request(regs, TRACE_CQ_CREATE);
}

SEC("kretprobe")
int created_cq(struct pt_regs *regs)
{
	return leave(regs, pending(TRACE_CQ_CREATE), (int)PT_REGS_RC(regs));
}

/* Times the whole request, to include the firmware's time and failures before memory is pinned. */
SEC("kprobe")
int reg(struct pt_regs *regs)
{
	return enter_request(regs, TRACE_MR_REG);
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
	const void *mr = (void *)PT_REGS_PARM1(regs);
	struct trace_call call = { .event = { .kind = TRACE_MR_DEREG,
					      .qpn = TRACE_UNKNOWN,
					      .bytes = NUMBER(mr, MR_LENGTH) } };

	return enter(regs, &call, POINTER(mr, MR_DEVICE), POINTER(mr, MR_MODULE));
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
	const void *id = (void *)context->args[0], *cm = (void *)context->args[1];
	struct trace_event event = { .kind = TRACE_CM };

	event.code = NUMBER(cm, CM_EVENT_TYPE);
	event.error = (__s32)NUMBER(cm, CM_EVENT_STATUS);
	event.port = NUMBER(id, ID_PORT);
	event.qpn = NUMBER(id, ID_QPN) ?: TRACE_UNKNOWN;
	bpf_probe_read_kernel(event.addresses[0], TRACE_ADDRESS_SIZE, ADDRESS(id, ID_SOURCE));
	bpf_probe_read_kernel(event.addresses[1], TRACE_ADDRESS_SIZE, ADDRESS(id, ID_DESTINATION));
	if ((event.error || !only_failed) &&
	    set_owner(&event, POINTER(id, ID_TASK), POINTER(id, ID_MODULE)) &&
	    set_device(&event, POINTER(id, ID_DEVICE)))
		send(context, &event);
	return 0;
}

static __always_inline int async(struct pt_regs *regs, struct trace_event *event, bool wanted)
{
	const void *source = (void *)PT_REGS_PARM1(regs);

	event->kind = TRACE_ASYNC;
	event->code = NUMBER(source, EVENT_TYPE);
	if (wanted && set_device(event, POINTER(source, EVENT_DEVICE)))
		send(regs, event);
	return 0;
}

/* A port's events have no owner, so the pid filter lets them through. */
SEC("kprobe")
int port_event(struct pt_regs *regs)
{
	const void *source = (void *)PT_REGS_PARM1(regs);
	struct trace_event event = { .qpn = TRACE_UNKNOWN };

	if (NUMBER(source, EVENT_TYPE) != EVENT_DEVICE_FATAL)
		event.port = NUMBER(source, EVENT_PORT);
	return async(regs, &event, true);
}

/*
 * ib_core tells its clients directly when it changes a RoCE port's GIDs. It passes a driver's
 * events on by the same function, and port_event() has seen those; a driver's GID_CHANGE is not
 * passed on.
 */
SEC("kprobe")
int gid_event(struct pt_regs *regs)
{
	const void *source = (void *)PT_REGS_PARM1(regs);
	struct trace_event event = { .qpn = TRACE_UNKNOWN, .port = NUMBER(source, EVENT_PORT) };

	return async(regs, &event, NUMBER(source, EVENT_TYPE) == EVENT_GID_CHANGE);
}

SEC("kprobe")
int qp_event(struct pt_regs *regs)
{
	const void *qp = POINTER(PT_REGS_PARM1(regs), EVENT_QP);
	struct trace_event event = { .qpn = qp_number(qp), .port = NUMBER(qp, QP_PORT) };

	return async(regs, &event, set_owner(&event, POINTER(qp, QP_TASK), NULL));
}

SEC("kprobe")
int cq_event(struct pt_regs *regs)
{
	const void *cq = POINTER(PT_REGS_PARM1(regs), EVENT_CQ);
	struct trace_event event = { .qpn = TRACE_UNKNOWN };

	return async(regs, &event, set_owner(&event, POINTER(cq, CQ_TASK), NULL));
}

/* These two serve libcore/trace/verify.c, and are detached before the trace begins. */
SEC("kretprobe")
int found_device(struct pt_regs *regs)
{
	const void *device = (void *)PT_REGS_RC(regs);

	if (thread_id((void *)bpf_get_current_task()) != tracer_tid)
		return 0;
	witness.device = (__u64)device;
	witness.index = NUMBER(device, DEVICE_INDEX);
	bpf_probe_read_kernel_str(witness.name, sizeof(witness.name), ADDRESS(device, DEVICE_NAME));
	return 0;
}

SEC("kprobe")
int found_qp(struct pt_regs *regs)
{
	const void *qp = (void *)PT_REGS_PARM1(regs);

	/* mlx5 goes on to query another queue pair, of its own. */
	if (witness.qp_seen || process_id((void *)bpf_get_current_task()) != tracer_pid)
		return 0;
	witness.qp_device = NUMBER(qp, QP_DEVICE);
	witness.qp_id = NUMBER(qp, QP_ID);
	witness.qpn = NUMBER(qp, QP_NUMBER);
	witness.port = NUMBER(qp, QP_PORT);
	witness.qp_type = NUMBER(qp, QP_TYPE);
	witness.qp_seen = true;
	return 0;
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
