#include "cmd/cli/options.h"

#include <assert.h>
#include <getopt.h>
#include <unistd.h>

#include "cmd/cli/log.h"
#include "cmd/output/text.h"
#include "libcore/util/name_list.h"

#define LONG_ONLY 256 /* getopt gives this plus the index of a long option */
#define MAX_OPTIONS 64

#define AT(member) offsetof(struct options, member)

/* clang-format off */
static const struct option_spec shared[OPTIONS] = {
	[OPT_PORTS] = { 'p', "ports", "PORTS", "mlx5_0, mlx5_0/1, 'mlx5_*', a netdev, or a comma list", OPTION_LIST, AT(ports) },
	[OPT_EXCLUDE] = { 'x', "exclude", "PORTS", "leave these out (default: $RDMATOP_EXCLUDE)", OPTION_LIST, AT(exclude) },
	[OPT_INTERVAL] = { 'i', "interval", "TIME", "such as 10ms, 1.5s or 2m", OPTION_DURATION, AT(interval) },
	[OPT_DURATION] = { 'd', "duration", "TIME", "stop after this long", OPTION_DURATION, AT(duration) },
	[OPT_COUNT] = { 'c', "count", "N", "stop after N", OPTION_NUMBER, AT(count) },
	[OPT_COUNTERS] = { 0, "counters", "LIST", "also these counters, by class, name or glob", OPTION_LIST, AT(counters) },
	[OPT_FORCE] = { 0, "force", NULL, "overwrite the file of -o", OPTION_FLAG, 0 },
	[OPT_PID] = { 0, "pid", "PID", "only this process", OPTION_NUMBER, AT(pid) },
	[OPT_TIMEOUT] = { 0, "timeout", "TIME", "how long to wait for a device (default: 5s)", OPTION_DURATION, AT(timeout) },
	[OPT_JSON] = { 0, "json", NULL, "one JSON object a line", OPTION_FLAG, 0 },
	[OPT_TSV] = { 0, "tsv", NULL, "tab-separated lines, even on a terminal", OPTION_FLAG, 0 },
	[OPT_FIELDS] = { 0, "fields", "LIST", "only these fields, in this order", OPTION_LIST, AT(fields) },
	[OPT_NO_HEADER] = { 0, "no-header", NULL, "no line of field names", OPTION_FLAG, 0 },
	[OPT_QUIET] = { 'q', "quiet", NULL, "no rows", OPTION_FLAG, 0 },
	[OPT_OUTPUT] = { 'o', "output", "FILE", "write here; %h is the host, %j the job, %p the pid, %t the time", OPTION_TEXT, AT(output) },
	[OPT_WHERE] = { 0, "where", "COND", "only rows where COND holds, such as 'state==ACTIVE'", OPTION_MANY, AT(where) },
	[OPT_FAIL_IF] = { 0, "fail-if", "COND", "exit 1 if COND holds, and 3 if that cannot be told", OPTION_MANY, AT(fail_if) },
	[OPT_ALLOW_UNKNOWN] = { 0, "allow-unknown", NULL, "warn and exit 0 instead of 3", OPTION_FLAG, 0 },
	[OPT_SYSFS] = { 0, "sysfs", "DIR", "read DIR/class/infiniband (default: $RDMATOP_SYSFS, /sys)", OPTION_TEXT, AT(sysfs) },
	[OPT_NO_BPF] = { 0, "no-bpf", NULL, "load no BPF program (default: $RDMATOP_NO_BPF)", OPTION_FLAG, 0 },
	[OPT_VERBOSE] = { 'v', "verbose", NULL, "say which source serves each port, and why", OPTION_FLAG, 0 },
	[OPT_NO_WARN] = { 0, "no-warn", NULL, "no warnings", OPTION_FLAG, 0 },
	[OPT_HELP] = { 'h', "help", NULL, "show this help", OPTION_FLAG, 0 },
};
/* clang-format on */

/* An option that the command in hand takes. */
struct taken {
	const struct option_spec *spec;
	int id; /* OPTIONS for one of the command's own */
};

/* Lists them in the order of the help, and ends the list with zeros. */
static void list_options(const struct command *command, struct taken *list)
{
	uint64_t taken = command->options | OPT(NO_WARN) | OPT(HELP);

	assert(OPTIONS + command->n_own_options < MAX_OPTIONS);
	for (int id = 0; id < OPTIONS; id++) {
		for (size_t i = 0; id == OPT_TIMEOUT && i < command->n_own_options; i++)
			*list++ = (struct taken){ &command->own_options[i], OPTIONS };
		if (taken >> id & 1)
			*list++ = (struct taken){ &shared[id], id };
	}
	*list = (struct taken){ 0 };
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

static int store(struct options *options, const struct taken *option, const char *value)
{
	const struct option_spec *spec = option->spec;
	int id = option->id;
	void *place = (char *)(id == OPTIONS ? options->own : options) + spec->offset;
	uint64_t *number = place;

	if (id != OPTIONS)
		options->given |= UINT64_C(1) << id;
	/* An empty value is most often a script's unset variable, and must not mean "all". */
	if (spec->kind != OPTION_FLAG && !value[strspn(value, ", \t\r\n")] && id != OPT_EXCLUDE)
		return fail("--%s needs a value, and got an empty one", spec->name);
	if (spec->kind == OPTION_LIST && *value == '-')
		return fail("--%s needs a value, and got the option %s", spec->name, value);
	if (spec->kind == OPTION_INPUT)
		append(&options->inputs, value);
	if (spec->kind == OPTION_FLAG && id == OPTIONS)
		*(bool *)place = true;
	else if (spec->kind == OPTION_TEXT || spec->kind == OPTION_INPUT)
		*(const char **)place = value;
	else if (spec->kind == OPTION_LIST)
		join(place, value);
	else if (spec->kind == OPTION_MANY)
		append(place, value);
	else if (spec->kind == OPTION_DURATION &&
		 (parse_duration(value, number) || (!*number && id != OPT_INTERVAL)))
		return fail("--%s: '%s' is not a time such as 100us, 5ms, 1.5s, 2m or 1h",
			    spec->name, value);
	else if (spec->kind == OPTION_SIZE && parse_size(value, number))
		return fail("--%s: '%s' is not a size such as 4096, 64K or 8M", spec->name, value);
	else if (spec->kind == OPTION_NUMBER && (rt_parse_number(value, number) || !*number))
		return fail("--%s: '%s' is not a whole number above 0", spec->name, value);
	return EXIT_OK;
}

static void build_tables(const struct taken *list, char *letters, struct option *longs)
{
	letters = stpcpy(letters, "-:");
	for (int i = 0; list[i].spec; i++) {
		const struct option_spec *spec = list[i].spec;
		bool has_value = spec->kind != OPTION_FLAG;

		*longs++ = (struct option){ spec->name, has_value, NULL, LONG_ONLY + i };
		if (spec->letter)
			letters += sprintf(letters, has_value ? "%c:" : "%c", spec->letter);
	}
}

/* getopt takes abbreviations, which a later option would break. Returns NULL for those. */
static const struct taken *identify(const struct taken *list, int found, const char *word)
{
	if (found >= LONG_ONLY) {
		list += found - LONG_ONLY;
		return strcspn(word + 2, "=") == strlen(list->spec->name) ? list : NULL;
	}
	for (; list->spec; list++)
		if (list->spec->letter == found)
			return list;
	return NULL;
}

static int take_argument(struct options *options, const struct command *command, const char *word)
{
	if (command->arguments == ARGS_PORTS) {
		if (command->runs)
			options->port_hint = ". A command goes after --";
		else if (command->port_hint)
			options->port_hint = command->port_hint;
		return store(options, &(struct taken){ &shared[OPT_PORTS], OPT_PORTS }, word);
	}
	append(&options->arguments, word);
	return EXIT_OK;
}

static const char *from_environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

uint64_t options_format(const struct options *options)
{
	static const struct {
		const char *end;
		uint64_t option;
	} formats[] = { { ".json", OPT(JSON) },	   { ".jsonl", OPT(JSON) },
			{ ".json.gz", OPT(JSON) }, { ".jsonl.gz", OPT(JSON) },
			{ ".tsv", OPT(TSV) },	   { ".tsv.gz", OPT(TSV) } };
	uint64_t asked = options->given & (OPT(JSON) | OPT(TSV));

	for (size_t i = 0; !asked && options->output && i < RT_COUNT(formats); i++)
		if (rt_ends_with(options->output, formats[i].end))
			return formats[i].option;
	return asked;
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
	struct option longs[MAX_OPTIONS] = { 0 };
	char letters[2 * MAX_OPTIONS + 3];
	struct taken list[MAX_OPTIONS];

	*options = (struct options){ .port_hint = "",
				     .class_hint = command->class_hint ? command->class_hint : "",
				     .interval = command->default_interval,
				     .timeout = 5 * RT_SEC,
				     .own = xcalloc(1, command->own_size) };
	list_options(command, list);
	build_tables(list, letters, longs);
	for (opterr = 0;;) {
		const char *word = argv[optind];
		int found = getopt_long(argc, argv, letters, longs, NULL), status;
		const struct taken *option;

		if (found == -1 || !word)
			return finish(options, command, argv + optind, word != NULL);
		if (found == ':')
			return fail("%s needs a value; see 'rdmatop %s --help'", word,
				    command->name);
		if (found == 1)
			status = take_argument(options, command, word);
		else if ((option = identify(list, found, word)))
			status = store(options, option, optarg ? optarg : "");
		else
			status = fail("%s has no option %s; see 'rdmatop %s --help'", command->name,
				      word, command->name);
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
	free(options->inputs.all);
	free(options->own);
}

void options_help(const struct command *command)
{
	struct taken list[MAX_OPTIONS];

	list_options(command, list);
	printf("rdmatop %s: %s\n\nUsage:\n%s\nOptions:\n", command->name, command->summary,
	       command->usage);
	for (const struct taken *option = list; option->spec; option++) {
		const struct option_spec *spec = option->spec;
		const char *help = option->id == OPTIONS ? NULL : command->help[option->id];
		char left[64];

		snprintf(left, sizeof(left), "%c%c%c --%s %s", spec->letter ? '-' : ' ',
			 spec->letter ? spec->letter : ' ', spec->letter ? ',' : ' ', spec->name,
			 spec->value ? spec->value : "");
		printf("  %-21s %s\n", left, help ? help : spec->help);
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
