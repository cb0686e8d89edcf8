/* The counter probe: one read of a file under counters/ yields the card's whole block. */
#pragma once

#include "bpf/mad.h"
#include "libcore/counter/catalogue.h"

struct rt_mad_probe;

int rt_mad_probe_open(struct rt_mad_probe **probe, size_t slots);
void rt_mad_probe_close(struct rt_mad_probe *probe);
/* Hooks every driver afresh, since a hook dies with its module. -ENOENT if none is loaded. */
int rt_mad_probe_attach(struct rt_mad_probe *probe);
/* The hooked functions, for a message. */
const char *rt_mad_probe_hooks(const struct rt_mad_probe *probe);
/* The slot of the thread `tid`, a read-only struct mad_slot that the kernel writes; or NULL. */
void *rt_mad_probe_claim(struct rt_mad_probe *probe, uint32_t tid);
/* Releasing a slot again does nothing. */
void rt_mad_probe_release(struct rt_mad_probe *probe, const struct mad_slot *slot);

/* A sysfs read that should have filled a slot. */
struct rt_mad_read {
	uint32_t sequence, port;
	uint64_t start_ns, end_ns;
	const struct rt_pma_field *field;
	uint64_t value; /* as the file gave it */
};

/* Whether a copy of the slot holds the block behind that very read. */
bool rt_mad_block_valid(const struct mad_slot *slot, const struct rt_mad_read *read);
/* When the card answered, or else when the driver returned, by which time the block was true. */
uint64_t rt_mad_block_time(const struct mad_slot *slot);
/* False if the block has no such field. */
bool rt_mad_block_get(const struct mad_slot *slot, const struct rt_pma_field *field,
		      uint64_t *value);
