#include "cmd/top/recording.h"

#include "cmd/cli/log.h"

void recording_start(struct recording *recording, struct live *live)
{
	struct timespec now = rt_timespec(rt_clock(CLOCK_REALTIME));
	char name[64];
	struct tm local;
	size_t length = strftime(name, sizeof(name), "rdmatop-%%h-%Y%m%d-%H%M%S",
				 localtime_r(&now.tv_sec, &local));

	snprintf(name + length, sizeof(name) - length, ".%03u.rec",
		 (unsigned)((uint64_t)now.tv_nsec / RT_MS));
	*recording = (struct recording){ .live = live, .last_tick = RT_NEVER };
	if (recording_file_open(&recording->file, name, false, live->config.interval_ns)) {
		recording_file_close(&recording->file, EXIT_OK);
		return;
	}
	log_info("recording to %s", recording->file.out.name);
	recording->state = RECORDING_STARTING;
	recording->first_tick = rt_sampler_full_sample(live->sampler, RT_WINDOW_START);
}

/* Every port that is there at the first tick has been there from the start of the recording. */
static void add_ports(struct recording *recording)
{
	struct rt_sampler *sampler = recording->live->sampler;

	for (size_t i = 0; i < rt_sampler_ports(sampler); i++) {
		struct rt_item item = { RT_ITEM_ADDED, rt_sampler_port(sampler, i) };

		item.port->joined = false;
		recording_file_put(&recording->file, &item);
	}
}

void recording_take(struct recording *recording, const struct rt_item *item)
{
	bool has_tick = item->type == RT_ITEM_SAMPLE || item->type == RT_ITEM_TICK;
	struct rt_item own = *item;

	if (recording->state == RECORDING_STARTING && has_tick &&
	    item->sample.tick >= recording->first_tick) {
		recording->state = RECORDING_ON;
		add_ports(recording);
	}
	if (recording->state != RECORDING_ON)
		return;
	/* The file counts its ticks from 0, and has missed none before that. */
	if (has_tick) {
		own.sample.tick -= recording->first_tick;
		own.sample.missed = MIN(own.sample.missed, MAX(own.sample.tick, 1) - 1);
	}
	recording_file_put(&recording->file, &own);
	recording->has_baseline |= item->type == RT_ITEM_TICK;
	if (item->type == RT_ITEM_TICK && item->sample.tick >= recording->last_tick) {
		recording->file.whole = !live_check_scan(recording->live, NULL);
		recording_close(recording);
	}
}

void recording_poll(struct recording *recording)
{
	if (recording->state != RECORDING_ON)
		return;
	recording_file_flush_if_due(&recording->file);
	if (recording->file.error)
		recording_close(recording);
	else if (recording->stop && recording->has_baseline && recording->last_tick == RT_NEVER)
		recording->last_tick =
			rt_sampler_full_sample(recording->live->sampler, RT_WINDOW_END);
}

void recording_close(struct recording *recording)
{
	char *name;

	if (recording->state == RECORDING_OFF)
		return;
	name = xcheck(strdup(recording->file.out.name));
	if (!recording_file_close(&recording->file, EXIT_OK))
		log_info("recorded to %s", name);
	recording->state = RECORDING_OFF;
	free(name);
}
