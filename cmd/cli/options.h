/* How a command declares itself, and the options that several commands share. */
#pragma once

#include <stdio.h>

#include "libcore/device/scan.h"

/* The shared options, in the order of the help. */
enum option_id {
	OPT_PORTS,
	OPT_EXCLUDE,
	OPT_INTERVAL,
	OPT_DURATION,
	OPT_COUNT,
	OPT_COUNTERS,
	OPT_FORCE,
	OPT_PID,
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

enum option_kind {
	OPTION_FLAG,	 /* bool */
	OPTION_TEXT,	 /* const char * */
	OPTION_INPUT,	 /* const char *: a file that is read, which -o must not name */
	OPTION_LIST,	 /* char *: a comma list, joined if repeated */
	OPTION_MANY,	 /* struct texts */
	OPTION_DURATION, /* uint64_t, in ns */
	OPTION_NUMBER,	 /* uint64_t, above 0 */
	OPTION_SIZE,	 /* uint64_t, in bytes */
};

struct option_spec {
	char letter;			 /* or 0 */
	const char *name, *value, *help; /* `value` is its placeholder in the help */
	enum option_kind kind;
	size_t offset; /* of the member that takes the value */
};

struct options {
	uint64_t given; /* OPT() bits */
	char *ports, *exclude, *counters, *fields;
	const char *output, *sysfs;
	uint64_t interval, duration, timeout, count, pid;
	struct texts where, fail_if;
	struct texts arguments;
	struct texts inputs; /* the values of every OPTION_INPUT */
	char **command;	     /* what follows "--", for commands that run one; else NULL */
	void *own;	     /* the command's struct for its own options, which starts as zeros */
	const char *port_hint, *class_hint; /* as in struct command; "" if there is none */
};

enum arguments {
	ARGS_PORTS,
	ARGS_OTHER
};

struct command {
	const char *name, *summary, *usage, *examples;
	int (*main)(const struct options *options);

	uint64_t options;	   /* the shared ones that it takes, as OPT() bits */
	const char *help[OPTIONS]; /* for those that mean something special here */
	const struct option_spec *own_options;
	size_t n_own_options, own_size;
	uint64_t default_interval;

	enum arguments arguments;
	/* What to add to the error for an argument that is no port, and for one that is a class. */
	const char *port_hint, *class_hint;
	bool runs;	     /* takes -- CMD */
	bool adopts_orphans; /* calls stragglers_check() */
	/* For a command that takes --sysfs, whether this use of it reads no device. May be NULL. */
	bool (*reads_only_files)(const struct options *options);
};

/* In a struct command: `specs` is an array whose offsets are into `type`. */
#define OWN_OPTIONS(type, specs) \
	.own_options = (specs), .n_own_options = RT_COUNT(specs), .own_size = sizeof(type)

#define GIVEN(options, name) (((options)->given & OPT(name)) != 0)

/* Whether a stream comes to an end without a signal. */
static inline bool options_bounded(const struct options *options)
{
	return options->duration || options->count || options->command;
}

int options_parse(struct options *options, const struct command *command, int argc, char **argv);
void options_free(struct options *options);
void options_help(const struct command *command);
/* OPT(JSON), OPT(TSV) or 0: what an option asks for, or else the name of the -o file. */
uint64_t options_format(const struct options *options);
struct rt_selection options_selection(const struct options *options);
/* RDMATOP_HOST, or the machine's name. */
const char *own_host_name(void);
