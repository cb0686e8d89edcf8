#include "libcore/bpf/loader.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "libcore/device/sysfs.h"

#define KPROBE_RETURN 1 /* bit 0 of config, says the PMU's format/retprobe */

static int (*print_warning)(const char *format, va_list args);

void rt_probe_set_log(int (*print)(const char *format, va_list args))
{
	print_warning = print;
}

static int log_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return print_warning && level == LIBBPF_WARN ? print_warning(format, args) : 0;
}

void rt_probe_enter(struct rt_probe_scope *scope)
{
	scope->print = libbpf_set_print(log_libbpf);
	scope->effective = rt_capabilities_raise();
}

void rt_probe_leave(const struct rt_probe_scope *scope)
{
	libbpf_set_print(scope->print);
	rt_capabilities_set(scope->effective);
}

int rt_kprobe_attach(struct bpf_link **link, const struct bpf_program *program, const char *symbol,
		     enum rt_kprobe_at at)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = at == RT_AT_RETURN ? KPROBE_RETURN : 0,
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
	/* bpf_get_ns_current_pid_tgid() wants the kernel's own encoding of a device number. */
	space->dev = (uint64_t)major(st.st_dev) << 20 | minor(st.st_dev);
	space->inode = st.st_ino;
	return 0;
}
