#include "libcore/source/mad_probe.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/mman.h>

#include "libcore/bpf/loader.h"
#include "mad.skel.h"

static const char *const symbols[] = {
	"mlx5_ib_process_mad",
	"mlx4_ib_process_mad",
};

struct rt_mad_probe {
	struct mad_bpf *bpf;
	struct bpf_link *links[RT_COUNT(symbols)][2];
	struct bpf_link *release; /* NULL where mlx5 is not loaded, or has no such function */
	char hooks[128];
	struct mad_slot *slots;
	uint32_t *owners; /* the id of the thread that has each slot, or 0 */
	size_t n_slots;
};

static int load(struct rt_mad_probe *probe)
{
	struct rt_pid_namespace space;
	int err = rt_pid_namespace(&space);
	void *slots;

	if (err)
		return err;
	probe->bpf = mad_bpf__open();
	if (!probe->bpf)
		return rt_errno();
	probe->bpf->rodata->namespace_dev = space.dev;
	probe->bpf->rodata->namespace_inode = space.inode;
	bpf_map__set_max_entries(probe->bpf->maps.readers, (uint32_t)probe->n_slots);
	bpf_map__set_max_entries(probe->bpf->maps.slots, (uint32_t)probe->n_slots);
	err = mad_bpf__load(probe->bpf);
	if (err)
		return err;
	slots = mmap(NULL, probe->n_slots * sizeof(*probe->slots), PROT_READ, MAP_SHARED,
		     bpf_map__fd(probe->bpf->maps.slots), 0);
	if (slots == MAP_FAILED)
		return rt_errno();
	probe->slots = slots;
	return 0;
}

int rt_mad_probe_open(struct rt_mad_probe **out, size_t slots)
{
	struct rt_mad_probe *probe = calloc(1, sizeof(*probe));
	struct rt_probe_scope scope;
	int err;

	if (!probe)
		return -ENOMEM;
	probe->n_slots = slots;
	probe->owners = calloc(slots, sizeof(*probe->owners));
	rt_probe_enter(&scope);
	err = probe->owners ? load(probe) : -ENOMEM;
	rt_probe_leave(&scope);
	if (err)
		rt_mad_probe_close(probe);
	else
		*out = probe;
	return err;
}

void rt_mad_probe_close(struct rt_mad_probe *probe)
{
	if (!probe)
		return;
	for (size_t i = 0; i < RT_COUNT(symbols); i++)
		rt_links_destroy(probe->links[i], 2);
	rt_links_destroy(&probe->release, 1);
	if (probe->slots)
		munmap(probe->slots, probe->n_slots * sizeof(*probe->slots));
	mad_bpf__destroy(probe->bpf);
	free(probe->owners);
	free(probe);
}

int rt_mad_probe_attach(struct rt_mad_probe *probe)
{
	struct rt_probe_scope scope;
	int cause = -ENOENT;
	size_t length = 0;

	probe->hooks[0] = '\0';
	rt_probe_enter(&scope);
	for (size_t i = 0; i < RT_COUNT(symbols); i++) {
		struct bpf_link **links = probe->links[i];
		int err;

		rt_links_destroy(links, 2);
		err = rt_kprobe_attach(&links[0], probe->bpf->progs.mad_enter, symbols[i],
				       RT_AT_ENTRY);
		if (!err)
			err = rt_kprobe_attach(&links[1], probe->bpf->progs.mad_leave, symbols[i],
					       RT_AT_RETURN);
		if (!err)
			length += (size_t)snprintf(probe->hooks + length,
						   sizeof(probe->hooks) - length, "%s%s",
						   length ? ", " : "", symbols[i]);
		else
			rt_links_destroy(links, 2);
		if (err && err != -ENOENT)
			cause = err;
	}
	rt_links_destroy(&probe->release, 1);
	if (probe->links[0][0])
		rt_kprobe_attach(&probe->release, probe->bpf->progs.command_release, "cmd_ent_put",
				 RT_AT_ENTRY);
	rt_probe_leave(&scope);
	return length ? 0 : cause;
}

const char *rt_mad_probe_hooks(const struct rt_mad_probe *probe)
{
	return probe->hooks;
}

static uint32_t slot_of(const struct rt_mad_probe *probe, uint32_t tid)
{
	uint32_t slot = 0;

	while (slot < probe->n_slots && probe->owners[slot] != tid)
		slot++;
	return slot;
}

void *rt_mad_probe_claim(struct rt_mad_probe *probe, uint32_t tid)
{
	uint32_t slot = slot_of(probe, tid);
	struct rt_probe_scope scope;
	int err;

	if (slot < probe->n_slots)
		return &probe->slots[slot];
	slot = slot_of(probe, 0);
	if (slot == probe->n_slots)
		return NULL;
	rt_probe_enter(&scope);
	err = bpf_map_update_elem(bpf_map__fd(probe->bpf->maps.readers), &tid, &slot, BPF_NOEXIST);
	rt_probe_leave(&scope);
	if (err)
		return NULL;
	probe->owners[slot] = tid;
	return &probe->slots[slot];
}

void rt_mad_probe_release(struct rt_mad_probe *probe, const struct mad_slot *slot)
{
	uint32_t *owner = &probe->owners[slot - probe->slots];
	struct rt_probe_scope scope;

	if (!*owner)
		return;
	rt_probe_enter(&scope);
	bpf_map_delete_elem(bpf_map__fd(probe->bpf->maps.readers), owner);
	rt_probe_leave(&scope);
	*owner = 0;
}
