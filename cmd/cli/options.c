#include "cmd/cli/options.h"

#include <getopt.h>
#include <unistd.h>

#include "cmd/cli/log.h"
#include "cmd/output/text.h"
#include "libcore/util/name_list.h"

#define LONG_ONLY 256

enum kind {
	FLAG,
	TEXT,
	LIST,
	MANY,
	DURATION,
	NUMBER,
	SIZE
};

struct spec {
	char letter;
	const char *name, *value, *help;
	enum kind kind;
	size_t offset;
};

#define AT(member) offsetof(struct options, member)

/* clang-format off */
static const struct spec specs[OPTIONS] = {
	[OPT_PORTS] = { 'p', "ports", "PORTS", "mlx5_0, mlx5_0/1, 'mlx5_*', a netdev, or a comma list", LIST, AT(ports) },
	[OPT_EXCLUDE] = { 'x', "exclude", "PORTS", "leave these out (default: $RDMATOP_EXCLUDE)", LIST, AT(exclude) },
	[OPT_INTERVAL] = { 'i', "interval", "TIME", "such as 10ms, 1.5s or 2m; watch and record take 0", DURATION, AT(interval) },
	[OPT_DURATION] = { 'd', "duration", "TIME", "stop after this long", DURATION, AT(duration) },
	[OPT_COUNT] = { 'c', "count", "N", "stop after N", NUMBER, AT(count) },
	[OPT_COUNTERS] = { 0, "counters", "LIST", "also these counters, by class, name or glob", LIST, AT(counters) },
	[OPT_SNAPSHOT] = { 0, "counters", NULL, "a snapshot: a row for every counter", FLAG, 0 },
	[OPT_PROMETHEUS] = { 0, "prometheus", NULL, "the snapshot, for node_exporter's textfile collector", FLAG, 0 },
	[OPT_ALL] = { 0, "all", NULL, "also the counters that did not move", FLAG, 0 },
	[OPT_UPDATE] = { 0, "update", NULL, "then replace the snapshot with the present one", FLAG, 0 },
	[OPT_FORCE] = { 0, "force", NULL, "overwrite the file of -o", FLAG, 0 },
	[OPT_PERFETTO] = { 0, "perfetto", NULL, "a trace for ui.perfetto.dev", FLAG, 0 },
	[OPT_MERGE] = { 0, "merge", "TRACE", "a copy of this PyTorch trace, with the tracks added", TEXT, AT(merge) },
	[OPT_EVENTS] = { 0, "events", NULL, "also record the events of 'rdmatop trace'", FLAG, 0 },
	[OPT_VERBS] = { 0, "verbs", NULL, "also record each process's bytes, as 'rdmatop run' counts", FLAG, 0 },
	[OPT_REPLAY] = { 0, "replay", "FILE", "play this recording instead", TEXT, AT(replay) },
	[OPT_QPS] = { 0, "qps", NULL, "a row for each queue pair", FLAG, 0 },
	[OPT_PID] = { 0, "pid", "PID", "only this process", NUMBER, AT(pid) },
	[OPT_FAILED] = { 0, "failed", NULL, "only calls and connections that failed", FLAG, 0 },
	[OPT_TRANSPORT] = { 0, "transport", "KIND", "ringbuf or perf (default: ringbuf, if the kernel has it)", TEXT, AT(transport) },
	[OPT_RING_SIZE] = { 0, "ring-size", "SIZE", "bytes of events in flight, such as 64K (default: 8M)", SIZE, AT(ring_size) },
	[OPT_TIMEOUT] = { 0, "timeout", "TIME", "how long to wait for a device (default: 5s)", DURATION, AT(timeout) },
	[OPT_JSON] = { 0, "json", NULL, "one JSON object a line", FLAG, 0 },
	[OPT_TSV] = { 0, "tsv", NULL, "tab-separated lines, even on a terminal", FLAG, 0 },
	[OPT_FIELDS] = { 0, "fields", "LIST", "only these fields, in this order", LIST, AT(fields) },
	[OPT_NO_HEADER] = { 0, "no-header", NULL, "no line of field names", FLAG, 0 },
	[OPT_QUIET] = { 'q', "quiet", NULL, "no rows", FLAG, 0 },
	[OPT_OUTPUT] = { 'o', "output", "FILE", "write here; %h is the host and %p the process id", TEXT, AT(output) },
	[OPT_WHERE] = { 0, "where", "COND", "only rows where COND holds, such as 'state==ACTIVE'", MANY, AT(where) },
	[OPT_FAIL_IF] = { 0, "fail-if", "COND", "exit 1 if COND holds, and 3 if that cannot be told", MANY, AT(fail_if) },
	[OPT_ALLOW_UNKNOWN] = { 0, "allow-unknown", NULL, "warn and exit 0 instead of 3", FLAG, 0 },
	[OPT_SYSFS] = { 0, "sysfs", "DIR", "read DIR/class/infiniband (default: $RDMATOP_SYSFS, /sys)", TEXT, AT(sysfs) },
	[OPT_NO_BPF] = { 0, "no-bpf", NULL, "load no BPF program (default: $RDMATOP_NO_BPF)", FLAG, 0 },
	[OPT_VERBOSE] = { 'v', "verbose", NULL, "say which source serves each port, and why", FLAG, 0 },
	[OPT_NO_WARN] = { 0, "no-warn", NULL, "no warnings", FLAG, 0 },
	[OPT_HELP] = { 'h', "help", NULL, "show this help", FLAG, 0 },
};
/* clang-format on */

static bool takes(const struct command *command, int id)
{
	return (command->options | OPT(NO_WARN) | OPT(HELP)) >> id & 1;
}

static void join(char **list, const char *more)
{
	char *joined = xasprintf("%s%s%s", *list ? *list : "", *list ? "," : "", more);

	free(*list);
	*list = joined;
}

static void append(struct texts *texts, const char *text)
{
	XGROW(texts->all, texts->count);
	texts->all[texts->count++] = text;
}

static int parse_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "KMG";
	char *end;
	const char *unit;

	*bytes = strtoull(text, &end, 10);
	unit = *end && !end[1] ? strchr(units, *end & ~32) : NULL;
	if (!*bytes || *bytes > UINT32_MAX || (*end && (!unit || !*unit)))
		return -EINVAL;
	*bytes <<= unit ? 10 * (unit - units + 1) : 0;
	return 0;
}

static int store(struct options *options, int id, const char *value)
{
	const struct spec *spec = &specs[id];
	void *place = (char *)options + spec->offset;
	uint64_t *number = place;

	options->given |= UINT64_C(1) << id;
	/* An empty value is most often a script's unset variable, and must not mean "all". */
	if (spec->kind != FLAG && !value[strspn(value, ", \t\r\n")] && id != OPT_EXCLUDE)
		return fail("--%s needs a value, and got an empty one", spec->name);
	if (spec->kind == LIST && *value == '-')
		return fail("--%s needs a value, and got the option %s", spec->name, value);
	if (spec->kind == TEXT)
		*(const char **)place = value;
	else if (spec->kind == LIST)
		join(place, value);
	else if (spec->kind == MANY)
		append(place, value);
	else if (spec->kind == DURATION &&
		 (parse_duration(value, number) || (!*number && id != OPT_INTERVAL)))
		return fail("--%s: '%s' is not a time such as 100us, 5ms, 1.5s, 2m or 1h",
			    spec->name, value);
	else if (spec->kind == SIZE && parse_size(value, number))
		return fail("--%s: '%s' is not a size such as 4096, 64K or 8M", spec->name, value);
	else if (spec->kind == NUMBER && (rt_parse_number(value, number) || !*number))
		return fail("--%s: '%s' is not a whole number above 0", spec->name, value);
	return EXIT_OK;
}

static void build_tables(const struct command *command, char *letters, struct option *longs)
{
	letters = stpcpy(letters, "-:");
	for (int id = 0; id < OPTIONS; id++) {
		if (!takes(command, id))
			continue;
		*longs++ = (struct option){ specs[id].name, specs[id].kind != FLAG, NULL,
					    LONG_ONLY + id };
		if (specs[id].letter)
			letters += sprintf(letters,
					   specs[id].kind == FLAG ? "%c" : "%c:", specs[id].letter);
	}
}

/* getopt takes abbreviations, which a later option would break. Returns -1 for those. */
static int identify(int found, const char *word)
{
	int id = found - LONG_ONLY;

	if (id >= 0)
		return strcspn(word + 2, "=") == strlen(specs[id].name) ? id : -1;
	for (id = 0; id < OPTIONS; id++)
		if (specs[id].letter == found)
			return id;
	return -1;
}

static int take_argument(struct options *options, const struct command *command, const char *word)
{
	if (command->arguments == ARGS_PORTS) {
		options->port_hint = command->runs ? ". A command goes after --" :
				     takes(command, OPT_REPLAY) ?
						     ". A recording goes after --replay" :
						     "";
		return store(options, OPT_PORTS, word);
	}
	append(&options->arguments, word);
	return EXIT_OK;
}

static const char *from_environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* The name of a file of rows chooses their format, unless an option has. */
static uint64_t format_named_by(const char *path)
{
	static const struct {
		const char *end;
		uint64_t option;
	} formats[] = { { ".json", OPT(JSON) },	   { ".jsonl", OPT(JSON) },
			{ ".json.gz", OPT(JSON) }, { ".jsonl.gz", OPT(JSON) },
			{ ".tsv", OPT(TSV) },	   { ".tsv.gz", OPT(TSV) } };

	for (size_t i = 0; i < RT_COUNT(formats); i++)
		if (rt_ends_with(path, formats[i].end))
			return formats[i].option;
	return 0;
}

static int finish(struct options *options, const struct command *command, char **rest, bool dashes)
{
	int status = EXIT_OK;

	if (command->runs && dashes && !*rest)
		return fail("no command follows --");
	if (command->runs && *rest)
		options->command = rest;
	for (; !options->command && *rest && !status; rest++)
		status = take_argument(options, command, *rest);
	if (GIVEN(options, JSON) && GIVEN(options, TSV))
		return fail("--json and --tsv exclude each other");
	if (options->output && !(options->given & (OPT(JSON) | OPT(TSV) | OPT(PROMETHEUS) |
						   OPT(PERFETTO) | OPT(MERGE))))
		options->given |= format_named_by(options->output);
	if (from_environment("RDMATOP_NO_BPF"))
		options->given |= OPT(NO_BPF);
	if (!options->sysfs)
		options->sysfs = from_environment("RDMATOP_SYSFS");
	if (!options->exclude && from_environment("RDMATOP_EXCLUDE"))
		join(&options->exclude, from_environment("RDMATOP_EXCLUDE"));
	log_mute_warnings(GIVEN(options, NO_WARN));
	return status;
}

int options_parse(struct options *options, const struct command *command, int argc, char **argv)
{
	struct option longs[OPTIONS + 1] = { 0 };
	char letters[2 * OPTIONS + 3];

	*options = (struct options){ .port_hint = "",
				     .interval = command->default_interval,
				     .timeout = 5 * RT_SEC };
	build_tables(command, letters, longs);
	for (opterr = 0;;) {
		const char *word = argv[optind];
		int found = getopt_long(argc, argv, letters, longs, NULL), id, status;

		if (found == -1 || !word)
			return finish(options, command, argv + optind, word != NULL);
		if (found == ':')
			return fail("%s needs a value; see 'rdmatop %s --help'", word,
				    command->name);
		id = found == 1 ? 0 : identify(found, word);
		if (id < 0)
			return fail("%s has no option %s; see 'rdmatop %s --help'", command->name,
				    word, command->name);
		status = found == 1 ? take_argument(options, command, word) :
				      store(options, id, optarg ? optarg : "");
		if (status)
			return status;
	}
}

void options_free(struct options *options)
{
	free(options->ports);
	free(options->exclude);
	free(options->counters);
	free(options->fields);
	free(options->where.all);
	free(options->fail_if.all);
	free(options->arguments.all);
}

void options_help(const struct command *command)
{
	printf("rdmatop %s: %s\n\nUsage:\n%s\nOptions:\n", command->name, command->summary,
	       command->usage);
	for (int id = 0; id < OPTIONS; id++) {
		const struct spec *spec = &specs[id];
		char left[64];

		if (!takes(command, id))
			continue;
		snprintf(left, sizeof(left), "%c%c%c --%s %s", spec->letter ? '-' : ' ',
			 spec->letter ? spec->letter : ' ', spec->letter ? ',' : ' ', spec->name,
			 spec->value ? spec->value : "");
		printf("  %-21s %s\n", left, spec->help);
	}
	printf("\nExamples:\n%s\nMore in rdmatop-%s(1).\n", command->examples, command->name);
}

struct rt_selection options_selection(const struct options *options)
{
	return (struct rt_selection){ options->ports, options->exclude };
}

const char *own_host_name(void)
{
	static char name[RT_HOST_MAX];

	if (from_environment("RDMATOP_HOST"))
		RT_COPY(name, from_environment("RDMATOP_HOST"));
	else if (!name[0])
		gethostname(name, sizeof(name) - 1);
	return name;
}
