/* The options of all commands, so that each is spelt, parsed and explained once. */
#pragma once

#include <stdio.h>

#include "libcore/device/scan.h"

enum option_id {
	OPT_PORTS,
	OPT_EXCLUDE,
	OPT_INTERVAL,
	OPT_DURATION,
	OPT_COUNT,
	OPT_COUNTERS,
	OPT_SNAPSHOT,
	OPT_PROMETHEUS,
	OPT_ALL,
	OPT_UPDATE,
	OPT_FORCE,
	OPT_PERFETTO,
	OPT_MERGE,
	OPT_EVENTS,
	OPT_VERBS,
	OPT_REPLAY,
	OPT_QPS,
	OPT_PID,
	OPT_FAILED,
	OPT_TRANSPORT,
	OPT_RING_SIZE,
	OPT_TIMEOUT,
	OPT_JSON,
	OPT_TSV,
	OPT_FIELDS,
	OPT_NO_HEADER,
	OPT_QUIET,
	OPT_OUTPUT,
	OPT_WHERE,
	OPT_FAIL_IF,
	OPT_ALLOW_UNKNOWN,
	OPT_SYSFS,
	OPT_NO_BPF,
	OPT_VERBOSE,
	OPT_NO_WARN,
	OPT_HELP,
	OPTIONS,
};

#define OPT(name) (UINT64_C(1) << OPT_##name)
#define OPTS_SELECT (OPT(PORTS) | OPT(EXCLUDE))
#define OPTS_FORMAT (OPT(JSON) | OPT(TSV) | OPT(FIELDS) | OPT(NO_HEADER) | OPT(QUIET) | OPT(OUTPUT))
#define OPTS_ROWS (OPTS_SELECT | OPTS_FORMAT | OPT(WHERE) | OPT(FAIL_IF) | OPT(ALLOW_UNKNOWN))
#define OPTS_LIVE (OPT(SYSFS) | OPT(NO_BPF) | OPT(VERBOSE))
#define OPTS_TICKS (OPT(INTERVAL) | OPT(DURATION) | OPT(COUNT))

struct texts {
	const char **all;
	size_t count;
};

struct options {
	const char *port_hint; /* what else an argument that is no port may have been meant as */
	uint64_t given;	       /* OPT() bits */
	char *ports, *exclude, *counters, *fields; /* comma lists, joined if repeated */
	const char *output, *sysfs, *merge, *transport, *replay;
	uint64_t interval, duration, timeout, count, pid, ring_size;
	struct texts where, fail_if;
	struct texts arguments;
	char **command; /* what follows "--", for commands that run one; else NULL */
};

enum arguments {
	ARGS_PORTS,
	ARGS_OTHER
};

struct command {
	const char *name, *summary, *usage, *examples;
	int (*main)(const struct options *options);
	uint64_t options;
	enum arguments arguments;
	bool runs;	     /* takes -- CMD */
	bool adopts_orphans; /* calls stragglers_check() */
	uint64_t default_interval;
};

#define GIVEN(options, name) (((options)->given & OPT(name)) != 0)

/* Whether a stream comes to an end without a signal. */
static inline bool options_bounded(const struct options *options)
{
	return options->duration || options->count || options->command;
}

int options_parse(struct options *options, const struct command *command, int argc, char **argv);
void options_free(struct options *options);
void options_help(const struct command *command);
struct rt_selection options_selection(const struct options *options);
/* RDMATOP_HOST, or the machine's name. */
const char *own_host_name(void);
