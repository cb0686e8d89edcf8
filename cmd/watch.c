#include "cmd/commands.h"
#include "cmd/proc/process.h"
#include "cmd/stream/live_sampler.h"
#include "cmd/stream/rate_rows.h"

#define FLUSH_EVERY (20 * RT_MS)
#define LAST_READ_TIMEOUT (3 * RT_SEC)

static int follow(struct live *live, struct rates *rates)
{
	struct rows *rows = &rates->rows;
	uint64_t missed = 0, flushed = 0;
	struct rt_item item;
	int got;

	while ((got = live_next(live, &item, RT_NEVER)) > 0 || got == -EAGAIN) {
		if (got > 0)
			rates_take(rates, &item);
		if (got > 0 && item.type == RT_ITEM_SAMPLE)
			missed += item.sample.missed;
		if (got > 0 && item.type != RT_ITEM_TICK)
			continue;
		/* Short ticks arrive in batches, and leave in them too. */
		if (got < 0 || live->config.interval_ns >= FLUSH_EVERY / 4 ||
		    rt_now() - flushed >= FLUSH_EVERY) {
			writer_flush(&rows->writer);
			flushed = rt_now();
		}
		if (rows->conditions.failed || rows_give_up(rows, options_bounded(rows->options)))
			break;
		if (!live->over && !process_stopping())
			continue;
		/* A gate is not passed on readings that are up to a second old. */
		if (!rows->conditions.n_gates)
			break;
		live_finish(live);
	}
	if (!got && !rows->conditions.failed)
		rates_finish(rates);
	live_check_scan(live, &rows->conditions);
	if (missed && !rows_broken(rows))
		log_warn("%llu port ticks were missed; the rates span them",
			 (unsigned long long)missed);
	return got < 0 && got != -EAGAIN ? EXIT_ERROR : EXIT_OK;
}

static int watch_main(const struct options *options)
{
	struct live live = { 0 };
	struct rates rates;
	int status = rates_open(&rates, options);
	bool counters = options->counters || options->fail_if.count || options->where.count;

	process_catch_stop();
	if (!status)
		status = live_open(&live, options,
				   &(struct rt_sampler_config){
					   .want = rates_want,
					   .context = &rates,
					   .ticks = options->fail_if.count != 0,
					   .timeout_ns = LAST_READ_TIMEOUT,
					   .with_optional_counters = counters || options->fields });
	if (!status)
		status = live_require_traffic(&live, options->counters);
	if (!status)
		status = rates_begin(&rates);
	if (!status)
		status = follow(&live, &rates);
	status = rates_close(&rates, status);
	live_close(&live);
	return status;
}

const struct command watch_command = {
	.name = "watch",
	.summary = "print each port's rates, interval by interval",
	.usage = "  rdmatop watch [PORTS...] [OPTION...]\n",
	.examples = "  rdmatop watch mlx5_0 --json | jq .tx_gbps\n"
		    "  rdmatop watch -i 5ms -d 2s --fields ts,device,tx_gbps\n"
		    "  rdmatop watch --counters congestion --where 'congestion>0'\n"
		    "  rdmatop watch -d 1m -q --fail-if 'link_changes>0'\n",
	.main = watch_main,
	.options = OPTS_ROWS | OPTS_LIVE | OPTS_TICKS | OPT(COUNTERS),
	.default_interval = RT_SEC,
};
