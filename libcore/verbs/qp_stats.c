#include "libcore/verbs/qp_stats.h"

#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libcore/ring/share.h"

#define SHM_BYTES (RT_QP_STATS_BLOCKS * RT_QP_STATS_BLOCK)

int rt_qp_stats_open(struct rt_qp_stats *qp_stats)
{
	char name[RT_SHARE_NAME_MAX];
	void *address;

	rt_share_name(name);
	*qp_stats =
		(struct rt_qp_stats){ .fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING) };
	if (qp_stats->fd < 0 || ftruncate(qp_stats->fd, SHM_BYTES) ||
	    fcntl(qp_stats->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return rt_errno();
	address = mmap(NULL, SHM_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, qp_stats->fd, 0);
	if (address == MAP_FAILED)
		return rt_errno();
	qp_stats->header = address;
	qp_stats->header->magic = RT_QP_STATS_MAGIC;
	qp_stats->header->blocks = 1;
	return rt_share_offer(RT_QP_STATS_VARIABLE, qp_stats->fd, name);
}

void rt_qp_stats_close(struct rt_qp_stats *qp_stats)
{
	if (qp_stats->header)
		munmap(qp_stats->header, SHM_BYTES);
	if (qp_stats->fd > 0)
		close(qp_stats->fd);
	*qp_stats = (struct rt_qp_stats){ 0 };
}

const struct rt_qp_slot *rt_qp_stats_next(const struct rt_qp_stats *qp_stats, size_t *index)
{
	const struct rt_qp_slot *slots =
		(const void *)((const char *)qp_stats->header + RT_QP_STATS_BLOCK);
	uint64_t blocks = qp_stats->header->blocks;

	/* A block fills from its start, and reading its free slots would allocate their pages. */
	for (; *index / RT_BLOCK_SLOTS + 1 < MIN(blocks, RT_QP_STATS_BLOCKS);
	     *index = (*index | (RT_BLOCK_SLOTS - 1)) + 1)
		if (slots[*index].created_ns)
			return &slots[*index];
	return NULL;
}

void rt_slot_describe(const struct rt_qp_slot *slot, struct rt_qp_info *info)
{
	*info = (struct rt_qp_info){
		.created_ns = slot->created_ns,
		.destroyed_ns = slot->destroyed_ns,
		.pid = slot->pid,
		.qpn = slot->qpn,
		.type = slot->type,
		.port = slot->port,
		.mtu = slot->mtu,
		.peer_qpn = slot->peer_qpn,
		.uncounted = slot->uncounted,
		.on_efa = slot->on_efa,
		.vendor_cq = slot->vendor_cq,
	};
	memcpy(info->comm, slot->comm, sizeof(info->comm) - 1);
	memcpy(info->device, slot->device, sizeof(info->device) - 1);
	rt_peer_address(info->peer, slot->peer_gid, slot->peer_lid);
}

uint64_t rt_slot_bytes(const struct rt_qp_slot *slot, enum rt_verb verb)
{
	return slot->own.verbs[verb].bytes + slot->shared.verbs[verb].bytes;
}

void rt_slot_counts(const struct rt_qp_slot *slot, struct rt_qp_counts *counts)
{
	for (int verb = 0; verb < RT_VERBS; verb++) {
		counts->messages[verb] =
			slot->own.verbs[verb].messages + slot->shared.verbs[verb].messages;
		counts->bytes[verb] = rt_slot_bytes(slot, verb);
	}
	for (size_t bucket = 0; bucket < RT_SIZE_BUCKETS; bucket++)
		counts->sizes[bucket] = slot->own.sizes[bucket] + slot->shared.sizes[bucket];
	for (size_t status = 0; status < RT_STATUSES; status++)
		counts->errors[status] = slot->errors[status];
}

static void subtract(uint64_t *counts, const uint64_t *earlier, size_t length)
{
	for (size_t i = 0; i < length; i++)
		counts[i] -= earlier[i];
}

void rt_qp_counts_subtract(struct rt_qp_counts *counts, const struct rt_qp_counts *earlier)
{
	subtract(counts->messages, earlier->messages, RT_VERBS);
	subtract(counts->bytes, earlier->bytes, RT_VERBS);
	subtract(counts->errors, earlier->errors, RT_STATUSES);
	subtract(counts->sizes, earlier->sizes, RT_SIZE_BUCKETS);
}

int64_t rt_qp_counts_size(const struct rt_qp_counts *counts, const struct rt_qp_slot *slot,
			  double share)
{
	uint64_t total = 0, below = 0;

	for (size_t bucket = 0; bucket < RT_SIZE_BUCKETS; bucket++)
		total += counts->sizes[bucket];
	for (size_t bucket = 0; bucket < RT_SIZE_BUCKETS; bucket++) {
		below += counts->sizes[bucket];
		if (below && (double)below >= share * (double)total)
			return slot->largest[bucket];
	}
	return -1;
}

void rt_qp_counts_errors(const struct rt_qp_counts *counts, char *text, size_t size)
{
#define STATUS(name) [IBV_WC_##name] = #name
	static const char *const names[RT_STATUSES] = {
		STATUS(LOC_LEN_ERR),	    STATUS(LOC_QP_OP_ERR),
		STATUS(LOC_EEC_OP_ERR),	    STATUS(LOC_PROT_ERR),
		STATUS(WR_FLUSH_ERR),	    STATUS(MW_BIND_ERR),
		STATUS(BAD_RESP_ERR),	    STATUS(LOC_ACCESS_ERR),
		STATUS(REM_INV_REQ_ERR),    STATUS(REM_ACCESS_ERR),
		STATUS(REM_OP_ERR),	    STATUS(RETRY_EXC_ERR),
		STATUS(RNR_RETRY_EXC_ERR),  STATUS(LOC_RDD_VIOL_ERR),
		STATUS(REM_INV_RD_REQ_ERR), STATUS(REM_ABORT_ERR),
		STATUS(INV_EECN_ERR),	    STATUS(INV_EEC_STATE_ERR),
		STATUS(FATAL_ERR),	    STATUS(RESP_TIMEOUT_ERR),
		STATUS(GENERAL_ERR),	    STATUS(TM_ERR),
		STATUS(TM_RNDV_INCOMPLETE),
	};
	size_t length = 0;

	text[0] = '\0';
	for (size_t status = 0; status < RT_STATUSES && length < size; status++)
		if (counts->errors[status])
			length += (size_t)snprintf(text + length, size - length, "%s%s:%llu",
						   length ? "," : "",
						   names[status] ? names[status] : "OTHER",
						   (unsigned long long)counts->errors[status]);
}
