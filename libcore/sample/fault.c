#include "libcore/sample/port_set.h"

/* Two groups may read one file: for a total every tick, and for itself once a second. */
static bool told_already(const struct rt_plan *plan, const struct rt_input *input)
{
	for (const struct rt_read_group *group = plan->groups;
	     group < plan->groups + plan->n_groups; group++)
		for (const struct rt_input *twin = group->inputs;
		     twin < group->inputs + group->n_inputs; twin++)
			if (twin != input && twin->native == input->native && twin->reported)
				return true;
	return false;
}

bool rt_sampled_port_fault(struct rt_sampled_port *sampled, struct rt_item *item)
{
	const struct rt_plan *plan = &sampled->reader.plan;
	uint32_t faults =
		atomic_load_explicit(&sampled->reader.sources.faults, memory_order_acquire);

	if (rt_likely(faults == sampled->faults_seen))
		return false;
	*item = (struct rt_item){ .type = RT_ITEM_FAULT, .port = plan->port };
	for (const struct rt_read_group *group = plan->groups;
	     group < plan->groups + plan->n_groups; group++) {
		for (struct rt_input *input = group->inputs;
		     input < group->inputs + group->n_inputs; input++) {
			int error = input->error;

			if (!error || input->reported || (item->count && error != item->error))
				continue;
			input->reported = true;
			if (told_already(plan, input))
				continue;
			item->error = error;
			item->text = item->count++ ? item->text : input->native->name;
		}
	}
	if (!item->count)
		sampled->faults_seen = faults;
	return item->count;
}
