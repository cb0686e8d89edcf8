#include "libcore/bpf/capabilities.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

struct capabilities {
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct sets[2]; /* the low and the high 32 bits */
};

#define WHOLE_SET(caps, set) ((uint64_t)(caps).sets[1].set << 32 | (caps).sets[0].set)

static struct capabilities get_capabilities(void)
{
	struct capabilities caps = { .header.version = _LINUX_CAPABILITY_VERSION_3 };

	syscall(SYS_capget, &caps.header, caps.sets);
	return caps;
}

int rt_capabilities_set(uint64_t effective)
{
	struct capabilities caps = get_capabilities();

	if (WHOLE_SET(caps, effective) == effective)
		return 0;
	caps.sets[0].effective = (uint32_t)effective;
	caps.sets[1].effective = (uint32_t)(effective >> 32);
	return syscall(SYS_capset, &caps.header, caps.sets) ? rt_errno() : 0;
}

uint64_t rt_capabilities_raise(void)
{
	struct capabilities caps = get_capabilities();

	rt_capabilities_set(WHOLE_SET(caps, permitted));
	return WHOLE_SET(caps, effective);
}

bool rt_probe_permitted(enum rt_probe_needs needs)
{
	struct capabilities caps = get_capabilities();
	uint64_t permitted = WHOLE_SET(caps, permitted);

	return rt_bits_test(&permitted, CAP_SYS_ADMIN) ||
	       (needs == RT_NEEDS_KPROBES && rt_bits_test(&permitted, CAP_BPF) &&
		rt_bits_test(&permitted, CAP_PERFMON));
}
