#include "libcore/sample/port_set.h"

#define READS_PER_CARD 8

struct rt_card_sem {
	struct rt_card_sem *next;
	char name[RT_NAME_MAX];
	struct rt_fifo_sem slots;
};

static struct rt_fifo_sem *card_sem(struct rt_port_set *port_set, const char *name)
{
	struct rt_card_sem *sem = port_set->cards;

	while (sem && strcmp(sem->name, name) != 0)
		sem = sem->next;
	if (!sem) {
		sem = calloc(1, sizeof(*sem));
		if (!sem)
			return NULL;
		RT_COPY(sem->name, name);
		rt_fifo_sem_init(&sem->slots, READS_PER_CARD);
		sem->next = port_set->cards;
		port_set->cards = sem;
	}
	return &sem->slots;
}

void rt_card_sems_free(struct rt_port_set *port_set)
{
	while (port_set->cards) {
		struct rt_card_sem *sem = port_set->cards;

		port_set->cards = sem->next;
		free(sem);
	}
}

static bool needs_query(const struct rt_sampled_port *sampled)
{
	const struct rt_inventory *inventory = &sampled->reader.plan.inventory;

	return inventory->needs_query || (inventory->has_optional && inventory->wishes.optional);
}

int rt_sampled_port_create(struct rt_port_set *port_set, const struct rt_port_addr *addr,
			   struct rt_sampled_port **out)
{
	const struct rt_sampler_config *config = &port_set->config;
	struct rt_sampled_port *sampled =
		aligned_alloc(alignof(struct rt_sampled_port), sizeof(*sampled));
	struct rt_inventory *inventory;
	struct rt_reader *reader;
	int err;

	if (!sampled)
		return -ENOMEM;
	*sampled = (struct rt_sampled_port){ .end = RT_END_DROPPED };
	reader = &sampled->reader;
	inventory = &reader->plan.inventory;
	err = rt_inventory_take(inventory, port_set->host, addr, &config->wishes);
	if (err) {
		free(sampled);
		return err;
	}
	sampled->digest = rt_inventory_digest(inventory);
	reader->sources = (struct rt_sources){ .inventory = inventory,
					       .root = &port_set->host->root,
					       .probes = &port_set->probes,
					       .streaming = config->mode != RT_MODE_ONCE,
					       .extra_retries = config->extra_retries };
	rt_sources_open(&reader->sources);
	if (needs_query(sampled))
		rt_name_query_start(&port_set->queries, inventory, reader->sources.device);
	*out = sampled;
	return 0;
}

int rt_sampled_port_plan(struct rt_port_set *port_set, struct rt_sampled_port *sampled,
			 uint64_t deadline)
{
	const struct rt_sampler_config *config = &port_set->config;
	struct rt_reader *reader = &sampled->reader;
	int err;

	if (needs_query(sampled))
		rt_name_query_finish(&port_set->queries, &reader->plan.inventory, deadline);
	err = rt_plan_make(
		&reader->plan, port_set->host,
		&(struct rt_plan_options){ config->want, config->context, &reader->sources });
	if (err)
		return err;
	reader->schedule = &port_set->schedule;
	reader->stagger = reader->plan.port->generation = port_set->generations++;
	return 0;
}

int rt_sampled_port_start(struct rt_port_set *port_set, struct rt_sampled_port *sampled)
{
	struct rt_reader *reader = &sampled->reader;
	int err;

	reader->card = card_sem(port_set, reader->plan.inventory.card);
	reader->host =
		port_set->ports.count > port_set->max_in_flight ? &port_set->in_flight : NULL;
	err = reader->card ? rt_reader_start(reader) : -ENOMEM;
	if (err)
		return err;
	sampled->started = true;
	rt_sources_start(&reader->sources, &reader->thread);
	rt_reader_command(reader, port_set->command);
	return 0;
}

void rt_sampled_port_stop(struct rt_sampled_port *sampled)
{
	rt_reader_command(&sampled->reader, RT_CMD_STOP);
	rt_sources_stop(&sampled->reader.sources);
}

int rt_sampled_port_destroy(struct rt_sampled_port *sampled, uint64_t deadline)
{
	if (sampled->started && rt_thread_join(&sampled->reader.thread, deadline))
		return -EBUSY;
	rt_spsc_unref(sampled->reader.ring);
	rt_sources_close(&sampled->reader.sources);
	rt_plan_free(&sampled->reader.plan);
	free(sampled);
	return 0;
}
