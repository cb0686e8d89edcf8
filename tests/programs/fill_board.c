/*
 * Takes every block of the board that `rdmatop run` offers, as a job with too many queue pairs
 * would.
 */
#include <unistd.h>

#include "libcore/ring/share.h"
#include "libcore/verbs/qp_stats_shm.h"

int main(void)
{
	uint64_t blocks = RT_QP_STATS_BLOCKS;

	return pwrite(rt_share_find(RT_QP_STATS_VARIABLE), &blocks, sizeof(blocks),
		      offsetof(struct rt_qp_stats_header, blocks)) != sizeof(blocks);
}
