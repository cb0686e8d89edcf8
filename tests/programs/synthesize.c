/*
 * Writes a recording of invented traffic: `synthesize HOST TICKS GBPS...`, a 400 Gb/s port for each
 * rate, at 1 ms with jitter. Ports send for 5 ms (or $BURST_MS) in every 20, and a tenth as much
 * comes back. $BOOT_ID names the boot, which is $UP_S seconds old; $LATER_S shifts the wall clock.
 */
#include <stdio.h>

#include "libcore/counter/catalogue.h"
#include "libcore/store/recording.h"

#define COUNTERS 8
#define MAX_PORTS (RT_MAX_PORTS + 1)

static int print(void *context, const void *data, size_t length)
{
	(void)context;
	return fwrite(data, 1, length, stdout) == length ? 0 : -EIO;
}

static uint64_t sending_ns(uint64_t now, uint64_t burst)
{
	return now / (20 * RT_MS) * burst + MIN(now % (20 * RT_MS), burst);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 10) : otherwise;
}

int main(int argc, char **argv)
{
	static const char *const names[COUNTERS] = { "tx_bytes",     "rx_bytes",   "tx_packets",
						     "rx_packets",   "link_state", "link_rate_mbps",
						     "symbol_error", "np_cnp_sent" };
	static struct rt_port ports[MAX_PORTS];
	uint64_t ticks = argc > 3 ? strtoull(argv[2], NULL, 10) : 0, noise = 1, rates[MAX_PORTS];
	uint64_t burst = setting("BURST_MS", 5) * RT_MS, up = setting("UP_S", 1000) * RT_SEC;
	uint64_t booted = (1800000000 + setting("LATER_S", 0)) * RT_SEC - up;
	const char *boot_id = getenv("BOOT_ID");
	uint32_t n_ports = (uint32_t)argc - 3;
	struct rt_counter counters[COUNTERS];
	struct rt_recorder *recorder;
	int err = 0;

	if (!ticks || n_ports > MAX_PORTS ||
	    rt_recorder_open(&recorder,
			     &(struct rt_recorder_config){ print, NULL, argv[1], RT_MS }))
		return 2;
	for (size_t id = 0; id < COUNTERS; id++) {
		rt_catalogue_describe(&counters[id], names[id], RT_WIDTH_64);
		counters[id].lane = id < 4 ? RT_LANE_TRAFFIC : RT_LANE_SLOW;
	}
	for (uint32_t i = 0; i < n_ports; i++) {
		ports[i] = (struct rt_port){ .link_layer = "InfiniBand",
					     .number = 1,
					     .generation = i,
					     .counters = counters,
					     .n_counters = COUNTERS };
		snprintf(ports[i].device, sizeof(ports[i].device), "mlx5_%u", i);
		RT_COPY(ports[i].boot_id, boot_id ? boot_id : "");
		rates[i] = strtoull(argv[3 + i], NULL, 10);
		err = rt_recorder_put(recorder, &(struct rt_item){ RT_ITEM_ADDED, &ports[i] });
	}
	for (uint64_t tick = 0; !err && tick <= ticks; tick++) {
		for (uint32_t i = 0; i < n_ports; i++) {
			uint64_t now = up + tick * RT_MS - 500 * RT_US +
				       ((noise = noise * 6364136223846793005U + 1) >> 48);
			uint64_t bytes = sending_ns(now, burst) * rates[i] / 8,
				 present = tick % 1000 && tick < ticks ? 0xf : 0xff;
			uint64_t values[COUNTERS] = {
				bytes,	bytes / 10, bytes / 4096, bytes / 40960, 4,
				400000, 7,	    tick / 100
			};
			struct rt_sample sample = { tick,	  now,
						    now + booted, { now, now, now },
						    &present,	  values };

			rt_recorder_put(recorder,
					&(struct rt_item){ RT_ITEM_SAMPLE, &ports[i], sample });
		}
		err = rt_recorder_put(recorder,
				      &(struct rt_item){ RT_ITEM_TICK, .sample.tick = tick });
		if (tick % 500 == 499 || tick == ticks)
			err = (tick == ticks ? rt_recorder_finish : rt_recorder_flush)(recorder);
	}
	rt_recorder_close(recorder);
	return err || fflush(stdout);
}
