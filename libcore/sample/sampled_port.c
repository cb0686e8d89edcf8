#include "libcore/bpf/loader.h"
#include "libcore/sample/port_set.h"

#define READS_PER_CARD 8

struct rt_card_gate {
	struct rt_card_gate *next;
	char name[RT_NAME_MAX];
	struct rt_gate slots;
};

static struct rt_gate *card_gate(struct rt_crew *crew, const char *name)
{
	struct rt_card_gate *gate = crew->cards;

	while (gate && strcmp(gate->name, name) != 0)
		gate = gate->next;
	if (!gate) {
		gate = calloc(1, sizeof(*gate));
		if (!gate)
			return NULL;
		RT_COPY(gate->name, name);
		rt_gate_init(&gate->slots, READS_PER_CARD);
		gate->next = crew->cards;
		crew->cards = gate;
	}
	return &gate->slots;
}

void rt_card_gates_free(struct rt_crew *crew)
{
	while (crew->cards) {
		struct rt_card_gate *gate = crew->cards;

		crew->cards = gate->next;
		free(gate);
	}
}

static bool count_rxe_bytes(struct rt_crew *crew, const struct rt_inventory *inventory)
{
	if (!crew->rxe && !crew->rxe_error)
		crew->rxe_error = rt_rxe_probe_open(&crew->rxe);
	if (!crew->rxe || inventory->dev_index < 0)
		return false;
	crew->rxe_error = rt_rxe_probe_add(crew->rxe, (uint32_t)inventory->dev_index);
	return !crew->rxe_error;
}

int rt_member_create(struct rt_crew *crew, const struct rt_site *site, struct rt_member **out)
{
	struct rt_plan_options options = { crew->config.want, crew->config.context, false,
					   !crew->mad_error, crew->config.once };
	struct rt_member *member = aligned_alloc(alignof(struct rt_member), sizeof(*member));
	struct rt_inventory inventory;
	struct rt_reader *reader;
	int err = member ? rt_inventory_take(&inventory, crew->host, site) : -ENOMEM;

	if (err) {
		free(member);
		return err;
	}
	*member = (struct rt_member){ .digest = rt_inventory_digest(&inventory) };
	reader = &member->reader;
	if (rt_inventory_incomplete(&inventory, crew->config.thorough))
		rt_name_query(&crew->queries, crew->nursery, &inventory,
			      MIN(crew->config.timeout_ns / 2, RT_SEC));
	if (rt_plan_needs_rxe_bytes(&inventory, &options)) {
		options.rxe_bytes = count_rxe_bytes(crew, &inventory);
		member->uncounted = !options.rxe_bytes;
	}
	err = rt_plan_make(&reader->plan, &inventory, crew->host, &options);
	if (err) {
		if (options.rxe_bytes)
			rt_rxe_probe_remove(crew->rxe, (uint32_t)inventory.dev_index);
		free(member);
		return err;
	}
	rt_sources_open(&reader->sources, &reader->plan, &crew->host->root, !crew->config.once);
	reader->sources.rxe = options.rxe_bytes ? crew->rxe : NULL;
	reader->sources.patience = crew->config.patience;
	reader->schedule = &crew->schedule;
	reader->stagger = reader->plan.port->generation = crew->generations++;
	*out = member;
	return 0;
}

bool rt_member_reads_pma(const struct rt_member *member)
{
	return rt_plan_reads(&member->reader.plan, RT_SOURCE_PMA_WIDE) ||
	       rt_plan_reads(&member->reader.plan, RT_SOURCE_PMA);
}

int rt_member_start(struct rt_crew *crew, struct rt_member *member)
{
	struct rt_reader *reader = &member->reader;
	int err;

	reader->card = card_gate(crew, reader->plan.inventory.card);
	reader->host = crew->members.count > crew->in_flight_most ? &crew->in_flight : NULL;
	err = reader->card ? rt_reader_start(reader, crew->nursery) : -ENOMEM;
	if (err)
		return err;
	member->started = true;
	if (crew->mad && rt_member_reads_pma(member))
		reader->sources.slot = rt_mad_probe_claim(crew->mad, rt_thread_id(&reader->thread));
	rt_reader_order(reader, crew->order);
	return 0;
}

void rt_member_stop(struct rt_crew *crew, struct rt_member *member)
{
	struct rt_reader *reader = &member->reader;

	rt_reader_order(reader, RT_ORDER_STOP);
	if (reader->sources.slot)
		rt_mad_probe_release(crew->mad, rt_thread_id(&reader->thread));
	if (reader->sources.rxe)
		rt_rxe_probe_remove(crew->rxe, (uint32_t)reader->plan.inventory.dev_index);
}

int rt_member_destroy(struct rt_member *member, uint64_t deadline)
{
	if (member->started && rt_thread_join(&member->reader.thread, deadline))
		return -EBUSY;
	rt_spsc_unref(member->reader.ring);
	rt_sources_close(&member->reader.sources);
	rt_plan_free(&member->reader.plan);
	free(member);
	return 0;
}
