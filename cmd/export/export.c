#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/export/perfetto.h"
#include "cmd/stream/rate_rows.h"
#include "cmd/stream/recording_inputs.h"
#include "libcore/store/pytorch_trace.h"
#include "libcore/util/name_list.h"

#define ROW_OPTIONS ((OPTS_ROWS & ~OPTS_SELECT & ~OPT(OUTPUT)))

struct export_options {
	bool perfetto;
	const char *merge;
};

#define AT(member) offsetof(struct export_options, member)

static const struct option_spec own_options[] = {
	{ 0, "perfetto", NULL, "a trace for ui.perfetto.dev", OPTION_FLAG, AT(perfetto) },
	{ 0, "merge", "TRACE", "a copy of this PyTorch trace, with the tracks added", OPTION_INPUT,
	  AT(merge) },
};

static void warn_of_sums(const char *list, const struct available_counters *available_counters)
{
	bool said[RT_CLASSES] = { 0 };

	for (const struct rt_counter *counter = available_counters->counters;
	     counter && counter < available_counters->counters + available_counters->count;
	     counter++) {
		const char *name = rt_class_name(counter->class);

		if (!rt_class_has_sum(counter->class) || counter->lane != RT_LANE_SLOW ||
		    said[counter->class] || !rt_list_has(list, name))
			continue;
		said[counter->class] = true;
		log_warn(
			"%s" RATE_SUFFIX
			" is unknown, unlike its counters' own rates: they were read at different times, without 'record --counters %s'",
			name, name);
	}
}

/* The columns depend on the counters, so the first ports wait until all of them are known. */
static int put_rows(struct inputs *inputs, struct rates *rates)
{
	struct rt_port **first = NULL;
	struct rt_item item;
	size_t count = 0;
	bool more;
	int status;

	while ((more = inputs_next(inputs, &item)) && item.type == RT_ITEM_ADDED) {
		for (size_t id = 0; id < item.port->n_counters; id++)
			available_counters_add(&rates->available_counters,
					       &item.port->counters[id]);
		XGROW(first, count);
		first[count++] = item.port;
	}
	status = inputs->status ? inputs->status : rates_begin(rates);
	warn_of_sums(inputs->options->counters, &rates->available_counters);
	for (size_t i = 0; more && !status && i < count; i++)
		rates_take(rates, &(struct rt_item){ .type = RT_ITEM_ADDED, .port = first[i] });
	free(first);
	for (; more && !status && !rows_give_up(&rates->rows, true);
	     more = inputs_next(inputs, &item)) {
		rates_take(rates, &item);
		if (item.type == RT_ITEM_TICK && rt_input_may_wait(&inputs->input))
			writer_flush(&rates->rows.writer);
	}
	return status ? status : inputs->status;
}

static int export_rows(struct inputs *inputs)
{
	struct rates rates;
	int status = rates_open(&rates, inputs->options);

	inputs->conditions = &rates.rows.conditions;
	rates.hosts = true;
	rates.rows.mode = OUTPUT_REPLACE;
	status = rates_close(&rates, status ? status : put_rows(inputs, &rates));
	inputs->conditions = NULL;
	return status;
}

static int copy_out(void *out, const void *data, size_t length)
{
	output_write(out, data, length);
	return 0;
}

static int copy_trace(struct rt_pytorch_trace *torch, const char *path, struct output *out)
{
	struct rt_input_buffer input;
	int err = rt_input_open(&input, path);

	if (!err)
		err = rt_pytorch_trace_copy(torch, &input, copy_out, out);
	if (!err && !torch->timed)
		err = rt_input_complain(&input, "it has no event with a time to line up with");
	rt_input_close(&input);
	return err ? input_failure(&input, path, err) : EXIT_OK;
}

static int check_overlap(const struct rt_pytorch_trace *torch, const struct perfetto *perfetto,
			 const char *path)
{
	int64_t first = (int64_t)(perfetto->first_ns - torch->base_ns);
	int64_t last = (int64_t)(perfetto->last_ns - torch->base_ns);
	bool early = last < torch->first_ns;

	if (!perfetto->first_ns)
		return fail("the recording has nothing to add to %s", path);
	if (!early && first <= torch->last_ns)
		return EXIT_OK;
	return fail("the times do not overlap: the recording %s %.3f s %s %s",
		    early ? "ends" : "begins",
		    (early ? (double)torch->first_ns - (double)last :
			     (double)first - (double)torch->last_ns) /
			    1e9,
		    early ? "before the start of" : "after the end of", path);
}

static int export_trace(struct inputs *inputs)
{
	const struct options *options = inputs->options;
	struct rt_pytorch_trace torch = { 0 };
	struct output out;
	const struct export_options *own = options->own;
	struct perfetto perfetto = perfetto_for(&out, options->counters);
	struct rt_item item;
	int status = output_open(&out, options->output, OUTPUT_REPLACE, STDOUT_FILENO);

	if (!status && own->merge)
		status = copy_trace(&torch, own->merge, &out);
	else if (!status)
		output_printf(&out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
	perfetto.base_ns = torch.base_ns;
	perfetto.comma = torch.events;
	while (!status && inputs_next(inputs, &item))
		perfetto_take(&perfetto, &item);
	status = worse(status, inputs->status);
	if (!status)
		status = counter_filter_check(options->counters, &perfetto.available_counters);
	warn_of_sums(options->counters, &perfetto.available_counters);
	perfetto_end(&perfetto);
	if (!status && own->merge)
		status = check_overlap(&torch, &perfetto, own->merge);
	if (!status && own->merge)
		output_write(&out, torch.tail.data, torch.tail.used);
	else if (!status)
		output_printf(&out, "\n]}\n");
	else
		out.used = 0;
	free(torch.tail.data);
	return output_close(&out, status);
}

static int export_main(const struct options *options)
{
	const struct export_options *own = options->own;
	bool trace = own->perfetto || own->merge;
	struct inputs inputs;
	int status;

	if (!options->arguments.count)
		return fail("export takes one or more recordings; see 'rdmatop export --help'");
	if (trace && options->given & ROW_OPTIONS)
		return fail("a trace has no rows to shape or judge; --perfetto and --merge go with "
			    "-p, -x, --counters and -o");
	inputs_open(&inputs, options, options->arguments);
	status = trace ? export_trace(&inputs) : export_rows(&inputs);
	inputs_close(&inputs);
	return inputs.damaged ? EXIT_ERROR : status;
}

const struct command export_command = {
	.name = "export",
	.summary = "turn recordings into rows of rates, or a trace",
	.usage = "  rdmatop export [OPTION...] FILE...\n",
	.examples = "  rdmatop export job.rec -p mlx5_0 --json | jq .tx_gbps\n"
		    "  rdmatop export *.rec --perfetto -o trace.json\n"
		    "  rdmatop export job.rec --merge rank0.pt.trace.json.gz -o merged.json.gz\n",
	.main = export_main,
	.options = OPTS_ROWS | OPT(COUNTERS),
	OWN_OPTIONS(struct export_options, own_options),
	.arguments = ARGS_OTHER,
};
