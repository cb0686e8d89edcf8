#include "libcore/source/rxe_probe.h"

#include <bpf/bpf.h>
#include <malloc.h>

#include "libcore/bpf/loader.h"
#include "rxe.skel.h"

struct rt_rxe_probe {
	struct rxe_bpf *bpf;
	struct bpf_link *links[2];
	size_t devices;
	int map;
};

int rt_rxe_probe_open(struct rt_rxe_probe **out)
{
	struct rt_rxe_probe *probe = calloc(1, sizeof(*probe));
	struct rt_probe_scope scope;
	int err;

	if (!probe)
		return -ENOMEM;
	rt_probe_enter(&scope);
	probe->bpf = rxe_bpf__open_and_load();
	err = rt_errno();
	rt_probe_leave(&scope);
	malloc_trim(0); /* libbpf has read megabytes of the kernel's types */
	if (!probe->bpf) {
		free(probe);
		return err;
	}
	probe->map = bpf_map__fd(probe->bpf->maps.devices);
	*out = probe;
	return 0;
}

void rt_rxe_probe_close(struct rt_rxe_probe *probe)
{
	if (!probe)
		return;
	rt_links_destroy(probe->links, RT_COUNT(probe->links));
	rxe_bpf__destroy(probe->bpf);
	free(probe);
}

int rt_rxe_probe_add(struct rt_rxe_probe *probe, uint32_t dev_index)
{
	const struct rxe_bytes zero = { 0 };
	struct rt_probe_scope scope;
	int err = 0;

	rt_probe_enter(&scope);
	if (!probe->devices++) {
		err = rt_kprobe_attach(&probe->links[0], probe->bpf->progs.rxe_send,
				       "rxe_xmit_packet", RT_AT_ENTRY);
		if (!err)
			err = rt_kprobe_attach(&probe->links[1], probe->bpf->progs.rxe_receive,
					       "rxe_rcv", RT_AT_ENTRY);
	}
	if (!err)
		err = bpf_map_update_elem(probe->map, &dev_index, &zero, BPF_ANY);
	rt_probe_leave(&scope);
	if (err)
		rt_rxe_probe_remove(probe, dev_index);
	return err;
}

void rt_rxe_probe_remove(struct rt_rxe_probe *probe, uint32_t dev_index)
{
	uint64_t effective = rt_capabilities_raise();

	bpf_map_delete_elem(probe->map, &dev_index);
	rt_capabilities_set(effective);
	if (!--probe->devices)
		rt_links_destroy(probe->links, RT_COUNT(probe->links));
}

int rt_rxe_probe_read(const struct rt_rxe_probe *probe, uint32_t dev_index, struct rxe_bytes *bytes)
{
	/* Before Linux 5.19, every bpf() call may need privilege. */
	uint64_t effective = rt_capabilities_raise();
	int err = bpf_map_lookup_elem(probe->map, &dev_index, bytes);

	rt_capabilities_set(effective);
	return err;
}
