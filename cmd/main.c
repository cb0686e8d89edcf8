/* Runs the command named by the first argument, or by a link called rdmatop-COMMAND. */
#include <unistd.h>

#include "cmd/cli/log.h"
#include "cmd/commands.h"
#include "cmd/output/output.h"
#include "cmd/proc/process.h"
#include "cmd/proc/supervisor.h"

#define LINK_PREFIX "rdmatop-"

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cmd/commands.def"
#undef COMMAND
};

static const struct command *find(const char *name)
{
	for (size_t i = 0; i < RT_COUNT(commands); i++)
		if (strcmp(commands[i]->name, name) == 0)
			return commands[i];
	return NULL;
}

static void usage(FILE *out)
{
	fputs("Usage: rdmatop COMMAND [OPTION...]\n\n"
	      "Monitors RDMA ports: InfiniBand, RoCE, iWARP and EFA.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < RT_COUNT(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  rdmatop list\n"
	      "  rdmatop watch mlx5_0 --json | jq .tx_gbps\n"
	      "\n'rdmatop COMMAND --help' shows a command's options, and rdmatop(1) the rules they share.\n",
	      out);
}

static bool may_read_devices(const struct command *command, const struct options *options)
{
	return command->options & OPT(SYSFS) &&
	       !(command->reads_only_files && command->reads_only_files(options));
}

/* Even a mistake in the options must not pass for a status of the command after "--". */
static int usage_status(const struct command *command, char **argv)
{
	for (; command->runs && *argv; argv++)
		if (strcmp(*argv, "--") == 0)
			return OWN_STATUS_BASE + EXIT_ERROR;
	return EXIT_ERROR;
}

static int run(const struct command *command, int argc, char **argv)
{
	struct options options;
	int status = EXIT_OK;

	output_note_pid();
	if (options_parse(&options, command, argc, argv) || output_check_pattern(options.output)) {
		status = usage_status(command, argv);
	} else if (GIVEN(&options, HELP)) {
		options_help(command);
	} else {
		if (options.command || may_read_devices(command, &options))
			supervisor_start(options.command, command->adopts_orphans);
		status = output_check(&options, command) ? EXIT_ERROR : command->main(&options);
	}
	options_free(&options);
	return status;
}

static int dispatch(int argc, char **argv)
{
	const char *program = basename(argv[0]), *word = argv[1];
	const struct command *command = NULL;

	if (strncmp(program, LINK_PREFIX, strlen(LINK_PREFIX)) == 0)
		command = find(program + strlen(LINK_PREFIX));
	if (command)
		return run(command, argc, argv);
	if (!word && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return run(&top_command, argc, argv);
	if (!word) {
		usage(stderr);
		return EXIT_ERROR;
	}
	command = find(word);
	if (command)
		return run(command, argc - 1, argv + 1);
	if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0)
		puts("rdmatop " RT_VERSION);
	else if (strcmp(word, "help") != 0 && strcmp(word, "--help") != 0 &&
		 strcmp(word, "-h") != 0)
		return fail("there is no command '%s'%s; see 'rdmatop --help'", word,
			    *word == '-' ? ", and options go after the command" : "");
	else if (argv[2] && find(argv[2]))
		options_help(find(argv[2]));
	else
		usage(stdout);
	return EXIT_OK;
}

int main(int argc, char **argv)
{
	int status = argc ? process_prepare() : EXIT_ERROR;

	process_exit(status ? status : dispatch(argc, argv));
}
