#include "libcore/analysis/slow_rail.h"

#define SLOW_SHARE 0.8 /* of the peers' median */
#define MIN_PEERS 3

static double busy_gbps(const struct rt_rail *rail, int side)
{
	const struct rt_flow *flow = &rail->summary->flows[side];

	return flow->busy_ns ?
		       rt_delta_gbps(&(struct rt_delta){ flow->busy_bytes, flow->busy_ns }) :
		       0;
}

static int by_link_and_speed(const void *a, const void *b, void *side)
{
	const struct rt_rail *x = *(struct rt_rail *const *)a, *y = *(struct rt_rail *const *)b;
	double difference = busy_gbps(x, *(int *)side) - busy_gbps(y, *(int *)side);
	int order = strcmp(x->link_layer, y->link_layer);

	return order ? order : (difference > 0) - (difference < 0);
}

/* `peers` are the busy ports of one link layer, from slow to fast. */
static void compare_peers(struct rt_rail **peers, size_t count, int side)
{
	double median =
		(busy_gbps(peers[(count - 1) / 2], side) + busy_gbps(peers[count / 2], side)) / 2;

	for (size_t i = 0; i < count; i++) {
		struct rt_rail *rail = peers[i];

		if (count >= MIN_PEERS && rail->pace != RT_PACE_SLOW)
			rail->pace = busy_gbps(rail, side) < SLOW_SHARE * median ? RT_PACE_SLOW :
										   RT_PACE_NORMAL;
		else if (rail->pace == RT_PACE_IDLE)
			rail->pace = RT_PACE_UNKNOWN;
	}
}

void rt_find_slow_rails(struct rt_rail **rails, size_t count)
{
	for (int side = 0; count && side < 2; side++) {
		qsort_r(rails, count, sizeof(*rails), by_link_and_speed, &side);
		for (size_t start = 0, end = 1; start < count; start = end++) {
			if (busy_gbps(rails[start], side) == 0)
				continue;
			while (end < count &&
			       strcmp(rails[end]->link_layer, rails[start]->link_layer) == 0)
				end++;
			compare_peers(rails + start, end - start, side);
		}
	}
}
