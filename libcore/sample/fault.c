#include "libcore/sample/port_set.h"

/* Two jobs may read one file: for a total every tick, and for itself once a second. */
static bool told_already(const struct rt_plan *plan, const struct rt_input *input)
{
	for (const struct rt_job *job = plan->jobs; job < plan->jobs + plan->n_jobs; job++)
		for (const struct rt_input *twin = job->inputs; twin < job->inputs + job->n_inputs;
		     twin++)
			if (twin != input && twin->native == input->native && twin->reported)
				return true;
	return false;
}

bool rt_member_fault(struct rt_member *member, struct rt_item *item)
{
	const struct rt_plan *plan = &member->reader.plan;
	uint32_t faults =
		atomic_load_explicit(&member->reader.sources.faults, memory_order_acquire);

	if (rt_likely(faults == member->faults_seen))
		return false;
	*item = (struct rt_item){ .type = RT_ITEM_FAULT, .port = plan->port };
	for (const struct rt_job *job = plan->jobs; job < plan->jobs + plan->n_jobs; job++) {
		for (struct rt_input *input = job->inputs; input < job->inputs + job->n_inputs;
		     input++) {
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
		member->faults_seen = faults;
	return item->count;
}
