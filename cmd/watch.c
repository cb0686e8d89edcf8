#include "cmd/commands.h"
#include "cmd/proc/process.h"
#include "cmd/stream/live_sampler.h"
#include "cmd/stream/rate_rows.h"

#define FLUSH_EVERY (20 * RT_MS)
#define LAST_READ_TIMEOUT (3 * RT_SEC)

struct watch {
	struct live live;
	struct rates rates;
	uint64_t missed, flushed_ns;
};

static void take(void *context, const struct rt_item *item)
{
	struct watch *watch = context;

	rates_take(&watch->rates, item);
	if (item->type == RT_ITEM_SAMPLE)
		watch->missed += item->sample.missed;
}

static bool go_on(void *context, bool idle)
{
	struct watch *watch = context;
	struct rows *rows = &watch->rates.rows;

	/* Short ticks arrive in batches, so their rows are written in batches too. */
	if (idle || watch->live.config.interval_ns >= FLUSH_EVERY / 4 ||
	    rt_now() - watch->flushed_ns >= FLUSH_EVERY) {
		writer_flush(&rows->writer);
		watch->flushed_ns = rt_now();
	}
	if (rows->conditions.n_held || rows_give_up(rows, options_bounded(rows->options)))
		return false;
	if (!watch->live.over && !process_stopping())
		return true;
	/* Slow counters are up to a second old, so a gate needs a last sample of everything. */
	if (rows->conditions.n_gates)
		live_finish(&watch->live);
	return rows->conditions.n_gates;
}

static int follow(struct watch *watch)
{
	struct rows *rows = &watch->rates.rows;
	int status = live_follow(&watch->live,
				 &(struct live_consumer){ take, go_on, watch, LIVE_MAX_WAIT_NS });

	if (watch->live.ended && !rows->conditions.n_held)
		rates_finish(&watch->rates);
	live_check_scan(&watch->live, &rows->conditions);
	if (watch->missed && !rows_broken(rows))
		log_warn("%llu port ticks were missed; the rates span them",
			 (unsigned long long)watch->missed);
	return status;
}

static int watch_main(const struct options *options)
{
	struct watch watch = { 0 };
	struct live_request request = {
		.want = rates_want,
		.context = &watch.rates,
		.timeout_ns = LAST_READ_TIMEOUT,
		.full_ends = options->fail_if.count,
		.conditions = &watch.rates.rows.conditions,
		.fields = TABLE(rate_columns),
		.wishes.optional = options->counters || options->fail_if.count ||
				   options->where.count || options->fields,
	};
	int status = rates_open(&watch.rates, options);

	process_catch_stop();
	if (!status)
		status = live_open(&watch.live, options, &request);
	if (!status)
		status = live_require_traffic(&watch.live, options->counters);
	if (!status)
		status = rates_begin(&watch.rates);
	if (!status)
		status = follow(&watch);
	status = rates_close(&watch.rates, status);
	live_close(&watch.live);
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
	.help = { [OPT_INTERVAL] = "such as 10ms, 1.5s or 2m (default: 1s); 0 is back to back" },
	.default_interval = RT_SEC,
};
