#include "libcore/bpf/loader.h"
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

static bool count_rxe_bytes(struct rt_port_set *port_set, const struct rt_inventory *inventory)
{
	if (!port_set->rxe && !port_set->rxe_error)
		port_set->rxe_error = rt_rxe_probe_open(&port_set->rxe);
	if (!port_set->rxe || inventory->dev_index < 0)
		return false;
	port_set->rxe_error = rt_rxe_probe_add(port_set->rxe, (uint32_t)inventory->dev_index);
	return !port_set->rxe_error;
}

int rt_sampled_port_create(struct rt_port_set *port_set, const struct rt_port_addr *addr,
			   struct rt_sampled_port **out)
{
	struct rt_plan_options options = { port_set->config.want, port_set->config.context, false,
					   !port_set->mad_error,
					   port_set->config.mode == RT_MODE_ONCE };
	struct rt_sampled_port *sampled =
		aligned_alloc(alignof(struct rt_sampled_port), sizeof(*sampled));
	struct rt_inventory inventory;
	struct rt_reader *reader;
	int err = sampled ? rt_inventory_take(&inventory, port_set->host, addr) : -ENOMEM;

	if (err) {
		free(sampled);
		return err;
	}
	*sampled = (struct rt_sampled_port){ .digest = rt_inventory_digest(&inventory) };
	reader = &sampled->reader;
	if (rt_inventory_incomplete(&inventory, port_set->config.with_optional_counters))
		rt_name_query(&port_set->queries, &inventory,
			      MIN(port_set->config.timeout_ns / 2, RT_SEC));
	if (rt_plan_needs_rxe_bytes(&inventory, &options)) {
		options.rxe_bytes = count_rxe_bytes(port_set, &inventory);
		sampled->uncounted = !options.rxe_bytes;
	}
	err = rt_plan_make(&reader->plan, &inventory, port_set->host, &options);
	if (err) {
		if (options.rxe_bytes)
			rt_rxe_probe_remove(port_set->rxe, (uint32_t)inventory.dev_index);
		free(sampled);
		return err;
	}
	rt_sources_open(&reader->sources, &reader->plan, &port_set->host->root,
			port_set->config.mode != RT_MODE_ONCE);
	reader->sources.rxe = options.rxe_bytes ? port_set->rxe : NULL;
	reader->sources.extra_retries = port_set->config.extra_retries;
	reader->schedule = &port_set->schedule;
	reader->stagger = reader->plan.port->generation = port_set->generations++;
	*out = sampled;
	return 0;
}

bool rt_sampled_port_reads_pma(const struct rt_sampled_port *sampled)
{
	return rt_plan_reads(&sampled->reader.plan, RT_SOURCE_PMA_WIDE) ||
	       rt_plan_reads(&sampled->reader.plan, RT_SOURCE_PMA);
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
	if (port_set->mad && rt_sampled_port_reads_pma(sampled))
		reader->sources.slot =
			rt_mad_probe_claim(port_set->mad, rt_thread_id(&reader->thread));
	rt_reader_command(reader, port_set->command);
	return 0;
}

void rt_sampled_port_stop(struct rt_port_set *port_set, struct rt_sampled_port *sampled)
{
	struct rt_reader *reader = &sampled->reader;

	rt_reader_command(reader, RT_CMD_STOP);
	if (reader->sources.slot)
		rt_mad_probe_release(port_set->mad, rt_thread_id(&reader->thread));
	if (reader->sources.rxe)
		rt_rxe_probe_remove(port_set->rxe, (uint32_t)reader->plan.inventory.dev_index);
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
