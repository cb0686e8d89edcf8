#include "libcore/capture/sample_log.h"

#define BLOCK_SIZE ((size_t)64 << 10)
#define MAX_ENTRY_BYTES (RT_NAME_MAX + (4 + 2 * RT_TOTALS) * RT_VARINT_MAX)
#define MAX_BLOCK_PORTS 256
#define OWN_DT (1 << RT_TOTALS) /* in an entry's mask: each delta has its own dt_ns */

/*
 * An entry is: the port's number in this block; on its first use, the device and port; the change
 * in start_ns; a mask of the roles that have a delta; and those deltas.
 */
struct rt_log_block {
	struct rt_log_block *next;
	struct rt_bytes bytes;
	uint64_t ports, start_ns;
	unsigned char data[BLOCK_SIZE];
};

static const char *const metrics[RT_TOTALS] = { "tx_gbps", "rx_gbps", "tx_pps", "rx_pps",
						"rx_drops_per_sec" };

static int make_room(struct rt_log *log)
{
	struct rt_log_block *block = log->last;

	if (block && block->bytes.used + MAX_ENTRY_BYTES <= BLOCK_SIZE &&
	    block->ports < MAX_BLOCK_PORTS)
		return 0;
	if (log->size + sizeof(*block) > RT_LOG_MAX)
		return -ENOSPC;
	block = malloc(sizeof(*block));
	if (!block)
		return -ENOMEM;
	block->next = NULL;
	block->ports = block->start_ns = 0;
	block->bytes = (struct rt_bytes){ block->data, 0, BLOCK_SIZE };
	*(log->last ? &log->last->next : &log->first) = block;
	log->last = block;
	log->size += sizeof(*block);
	log->blocks++;
	return 0;
}

int rt_log_add(struct rt_log *log, struct rt_log_key *key, const struct rt_meter *meter,
	       uint64_t start_ns)
{
	const struct rt_delta *deltas[RT_TOTALS];
	uint64_t mask = 0, dt_ns = 0;
	struct rt_log_block *block;
	int count = 0, err;

	for (int role = 0; role < RT_TOTALS; role++) {
		const struct rt_delta *delta = rt_meter_delta(meter, meter->port->role[role]);

		if (delta && rt_delta_has_rate(delta)) {
			mask |= 1U << role;
			deltas[count++] = delta;
		}
	}
	err = count ? make_room(log) : 0;
	if (!count || err)
		return err;
	block = log->last;
	if (key->block != log->blocks)
		*key = (struct rt_log_key){ log->blocks, block->ports };
	rt_put_varint(&block->bytes, key->number);
	if (key->number == block->ports) {
		rt_put_string(&block->bytes, meter->port->device);
		rt_put_varint(&block->bytes, meter->port->number);
		block->ports++;
	}
	rt_put_signed(&block->bytes, start_ns - block->start_ns);
	block->start_ns = start_ns;
	for (int i = 1; i < count; i++)
		mask |= deltas[i]->dt_ns != deltas[0]->dt_ns ? OWN_DT : 0;
	rt_put_varint(&block->bytes, mask);
	for (int i = 0; i < count; dt_ns = deltas[i++]->dt_ns) {
		if (!i || mask & OWN_DT)
			rt_put_signed(&block->bytes, deltas[i]->dt_ns - dt_ns);
		rt_put_varint(&block->bytes, deltas[i]->value);
	}
	return count;
}

struct rt_log rt_log_take(struct rt_log *log)
{
	struct rt_log taken = *log;

	*log = (struct rt_log){ .blocks = log->blocks };
	return taken;
}

static uint64_t replay_block(const struct rt_log_block *block, rdmatop_sample_fn fn, void *context)
{
	struct rt_cursor in = { block->data, block->data + block->bytes.used };
	uint64_t calls = 0, ports = 0, start_ns = 0;
	const char *devices[MAX_BLOCK_PORTS] = { 0 };
	uint32_t numbers[MAX_BLOCK_PORTS] = { 0 };

	while (in.at < in.end) {
		uint64_t port = rt_get_varint(&in), mask;
		struct rt_delta delta = { 0 };

		if (port == ports) {
			devices[ports] = rt_get_string(&in, RT_NAME_MAX);
			numbers[ports++] = (uint32_t)rt_get_varint(&in);
		}
		start_ns += rt_get_signed(&in);
		mask = rt_get_varint(&in);
		for (int role = 0; role < RT_TOTALS; role++) {
			if (!(mask >> role & 1))
				continue;
			if (!delta.dt_ns || mask & OWN_DT)
				delta.dt_ns += rt_get_signed(&in);
			delta.value = rt_get_varint(&in);
			fn(context, start_ns, devices[port], numbers[port], metrics[role],
			   rt_role_is_bytes(role) ? rt_delta_gbps(&delta) :
						    rt_delta_per_sec(&delta));
			calls++;
		}
	}
	return calls;
}

uint64_t rt_log_replay(const struct rt_log *log, rdmatop_sample_fn fn, void *context)
{
	uint64_t calls = 0;

	for (const struct rt_log_block *block = log->first; block; block = block->next)
		calls += replay_block(block, fn, context);
	return calls;
}

void rt_log_free(struct rt_log *log)
{
	while (log->first) {
		struct rt_log_block *block = log->first;

		log->first = block->next;
		free(block);
	}
	rt_log_take(log);
}
