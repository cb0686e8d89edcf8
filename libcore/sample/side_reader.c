#include "libcore/sample/side_reader.h"

#include "libcore/counter/meter.h"

#define for_each_side_group(group, plan)                                                       \
	for ((group) = (plan)->groups; (group) < (plan)->groups + (plan)->n_groups; (group)++) \
		if ((group)->lane == RT_LANE_SIDE)

bool rt_plan_has_side_lane(const struct rt_plan *plan)
{
	const struct rt_read_group *group;

	for_each_side_group(group, plan) return true;
	return false;
}

static bool card_answers(const struct rt_sources *sources)
{
	return !rt_inventory_ask_state(sources->inventory, sources->device, &(uint64_t){ 0 });
}

/* mlx5 gives ethtool its last good values when a command fails, so the card is asked again after.
 */
static void run(struct rt_thread *thread)
{
	struct rt_side_reader *side = rt_container_of(thread, struct rt_side_reader, thread);
	struct rt_read_group *group;

	side->stamp = 0;
	side->trusted = card_answers(side->sources);
	for_each_side_group(group, side->plan)
	{
		if (!side->trusted)
			return;
		rt_group_read(group);
		/* Most of the time may be spent waiting for the lock, before the values are taken.
		 */
		side->stamp = side->stamp ? side->stamp : rt_now();
		side->trusted = card_answers(side->sources);
	}
}

void rt_side_reader_start(struct rt_side_reader *side, bool afresh)
{
	struct rt_read_group *group;

	if (side->running)
		return;
	for_each_side_group(group, side->plan) group->retry.at = afresh ? 0 : group->retry.at;
	/* The second read comes soon, since there is no rate before it. */
	side->due = rt_now() +
		    (side->plan->side_is_asked_for || !side->due ? RT_SEC : RT_SIDE_PERIOD_NS);
	side->running = rt_thread_start(&side->thread, run) == 0;
}

bool rt_side_reader_collect(struct rt_side_reader *side, uint64_t deadline)
{
	if (!side->running || rt_thread_join(&side->thread, deadline))
		return false;
	side->running = false;
	return side->trusted;
}
