#include "libcore/verbs/qp_stats.h"

#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libcore/ring/share.h"

#define BOARD_SIZE (RT_BOARD_BLOCKS * RT_BOARD_BLOCK)

int rt_board_open(struct rt_board *board)
{
	char name[RT_SHARE_NAME_MAX];
	void *address;

	rt_share_name(name);
	*board = (struct rt_board){ .fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING) };
	if (board->fd < 0 || ftruncate(board->fd, BOARD_SIZE) ||
	    fcntl(board->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return rt_errno();
	address = mmap(NULL, BOARD_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, board->fd, 0);
	if (address == MAP_FAILED)
		return rt_errno();
	board->header = address;
	board->header->magic = RT_BOARD_MAGIC;
	board->header->blocks = 1;
	return rt_share_offer(RT_BOARD_VARIABLE, board->fd, name);
}

void rt_board_close(struct rt_board *board)
{
	if (board->header)
		munmap(board->header, BOARD_SIZE);
	if (board->fd > 0)
		close(board->fd);
	*board = (struct rt_board){ 0 };
}

const struct rt_board_slot *rt_board_next(const struct rt_board *board, size_t *index)
{
	const struct rt_board_slot *slots =
		(const void *)((const char *)board->header + RT_BOARD_BLOCK);
	uint64_t blocks = board->header->blocks;

	/* A block fills from its start, and looking at a free slot would give it memory. */
	for (; *index / RT_BLOCK_SLOTS + 1 < MIN(blocks, RT_BOARD_BLOCKS);
	     *index = (*index | (RT_BLOCK_SLOTS - 1)) + 1)
		if (slots[*index].created_ns)
			return &slots[*index];
	return NULL;
}

void rt_slot_describe(const struct rt_board_slot *slot, struct rt_poster *poster)
{
	*poster = (struct rt_poster){ slot->created_ns, slot->destroyed_ns, slot->pid,
				      slot->qpn,	slot->type,	    slot->port,
				      slot->mtu,	slot->peer_qpn };
	memcpy(poster->comm, slot->comm, sizeof(poster->comm) - 1);
	memcpy(poster->device, slot->device, sizeof(poster->device) - 1);
	rt_peer_address(poster->peer, slot->peer_gid, slot->peer_lid);
}

uint64_t rt_slot_bytes(const struct rt_board_slot *slot, enum rt_verb verb)
{
	return slot->own.verbs[verb].bytes + slot->shared.verbs[verb].bytes;
}

void rt_slot_tally(const struct rt_board_slot *slot, struct rt_tally *tally)
{
	for (int verb = 0; verb < RT_VERBS; verb++) {
		tally->messages[verb] =
			slot->own.verbs[verb].messages + slot->shared.verbs[verb].messages;
		tally->bytes[verb] = rt_slot_bytes(slot, verb);
	}
	for (size_t bucket = 0; bucket < RT_SIZE_BUCKETS; bucket++)
		tally->sizes[bucket] = slot->own.sizes[bucket] + slot->shared.sizes[bucket];
	for (size_t status = 0; status < RT_STATUSES; status++)
		tally->errors[status] = slot->errors[status];
}

static void subtract(uint64_t *counts, const uint64_t *earlier, size_t length)
{
	for (size_t i = 0; i < length; i++)
		counts[i] -= earlier[i];
}

void rt_tally_subtract(struct rt_tally *tally, const struct rt_tally *earlier)
{
	subtract(tally->messages, earlier->messages, RT_VERBS);
	subtract(tally->bytes, earlier->bytes, RT_VERBS);
	subtract(tally->errors, earlier->errors, RT_STATUSES);
	subtract(tally->sizes, earlier->sizes, RT_SIZE_BUCKETS);
}

int64_t rt_tally_size(const struct rt_tally *tally, const struct rt_board_slot *slot, double share)
{
	uint64_t total = 0, below = 0;

	for (size_t bucket = 0; bucket < RT_SIZE_BUCKETS; bucket++)
		total += tally->sizes[bucket];
	for (size_t bucket = 0; bucket < RT_SIZE_BUCKETS; bucket++) {
		below += tally->sizes[bucket];
		if (below && (double)below >= share * (double)total)
			return slot->largest[bucket];
	}
	return -1;
}

void rt_tally_errors(const struct rt_tally *tally, char *text, size_t size)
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
		if (tally->errors[status])
			length += (size_t)snprintf(text + length, size - length, "%s%s:%llu",
						   length ? "," : "",
						   names[status] ? names[status] : "OTHER",
						   (unsigned long long)tally->errors[status]);
}
