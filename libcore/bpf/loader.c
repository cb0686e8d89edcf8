#include "libcore/bpf/loader.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "libcore/device/sysfs.h"

#define KPROBE_RETURN 1 /* bit 0 of config, says the PMU's format/retprobe */

struct capabilities {
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct sets[2];
};

static struct capabilities get_capabilities(void)
{
	struct capabilities caps = { .header.version = _LINUX_CAPABILITY_VERSION_3 };

	syscall(SYS_capget, &caps.header, caps.sets);
	return caps;
}

static int set_effective(uint32_t low, uint32_t high)
{
	struct capabilities caps = get_capabilities();

	if (caps.sets[0].effective == low && caps.sets[1].effective == high)
		return 0;
	caps.sets[0].effective = low;
	caps.sets[1].effective = high;
	return syscall(SYS_capset, &caps.header, caps.sets) ? rt_errno() : 0;
}

int rt_capabilities_lower(void)
{
	return set_effective(0, 0);
}

bool rt_probe_permitted(bool needs_module_types)
{
	struct capabilities caps = get_capabilities();
	uint64_t permitted = (uint64_t)caps.sets[1].permitted << 32 | caps.sets[0].permitted;

	return permitted >> CAP_SYS_ADMIN & 1 ||
	       (!needs_module_types && permitted >> CAP_BPF & permitted >> CAP_PERFMON & 1);
}

static libbpf_print_fn_t log_to;

void rt_probe_set_log(libbpf_print_fn_t print)
{
	log_to = print;
}

void rt_probe_enter(struct rt_probe_scope *scope)
{
	struct capabilities caps = get_capabilities();

	*scope = (struct rt_probe_scope){ { caps.sets[0].effective, caps.sets[1].effective },
					  libbpf_set_print(log_to) };
	set_effective(caps.sets[0].permitted, caps.sets[1].permitted);
}

void rt_probe_leave(const struct rt_probe_scope *scope)
{
	libbpf_set_print(scope->print);
	set_effective(scope->effective[0], scope->effective[1]);
}

int rt_kprobe_attach(struct bpf_link **link, const struct bpf_program *program, const char *symbol,
		     bool on_return)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = on_return ? KPROBE_RETURN : 0,
		.kprobe_func = (uintptr_t)symbol,
	};
	uint64_t type;
	int fd, err;

	if (rt_read_number(AT_FDCWD, "/sys/bus/event_source/devices/kprobe/type", &type))
		return -EOPNOTSUPP;
	attr.type = (uint32_t)type;
	fd = (int)syscall(SYS_perf_event_open, &attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return rt_errno();
	*link = bpf_program__attach_perf_event(program, fd);
	if (*link)
		return 0;
	err = rt_errno();
	close(fd);
	return err;
}

void rt_links_destroy(struct bpf_link **links, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		bpf_link__destroy(links[i]);
		links[i] = NULL;
	}
}

int rt_pid_namespace(struct rt_pid_namespace *space)
{
	struct stat st;

	if (stat("/proc/self/ns/pid", &st))
		return rt_errno();
	/* The helper wants the kernel's own encoding of a device number. */
	space->dev = (uint64_t)major(st.st_dev) << 20 | minor(st.st_dev);
	space->inode = st.st_ino;
	return 0;
}
