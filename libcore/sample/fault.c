#include "libcore/sample/port_set.h"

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
			struct rt_driver_counter *native =
				&plan->inventory.natives[input->native - plan->inventory.natives];
			int error = input->error;

			if (!error || native->fault_reported ||
			    (item->count && error != item->error))
				continue;
			native->fault_reported = true;
			item->error = error;
			item->text = item->count++ ? item->text : native->name;
		}
	}
	if (!item->count)
		sampled->faults_seen = faults;
	return item->count;
}
