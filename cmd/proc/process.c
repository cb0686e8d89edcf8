#include "cmd/proc/process.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cmd/cli/log.h"
#include "libcore/bpf/loader.h"

static struct sigaction inherited[NSIG];
static bool changed[NSIG], stuck;
static struct rlimit files;
static volatile sig_atomic_t stopping;

void process_set_signal(int signal, const struct sigaction *action)
{
	sigaction(signal, action, changed[signal] ? NULL : &inherited[signal]);
	changed[signal] = true;
}

int process_prepare(void)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };
	int err;

	if (getuid() != geteuid() || getgid() != getegid())
		return fail("refusing to run setuid or setgid; "
			    "use sudo, or file capabilities as rdmatop(1) describes");
	err = getauxval(AT_SECURE) && getuid() ? rt_capabilities_lower() : 0;
	if (err)
		return fail_with(err, "cannot set aside file capabilities");
	/* Rows must not go to whatever is opened first, if a standard descriptor is closed. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) != fd)
			return EXIT_ERROR;
	/* Readers allocate only as they start, and a heap for each costs more than it saves. */
	mallopt(M_ARENA_MAX, 1);
	process_set_signal(SIGPIPE, &ignore);
	process_set_signal(SIGXFSZ, &ignore);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	return EXIT_OK;
}

void process_restore(void)
{
	for (int signal = 1; signal < NSIG; signal++)
		if (changed[signal])
			sigaction(signal, &inherited[signal], NULL);
	if (files.rlim_max)
		setrlimit(RLIMIT_NOFILE, &files);
}

static void ask_to_stop(int signal)
{
	static volatile uint64_t first;

	/* timeout(1) and others signal both the process and its group, which is one request. */
	if (stopping == signal && rt_now() - first > RT_SEC / 2) {
		sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
		raise(signal);
	}
	if (!stopping)
		first = rt_now();
	stopping = signal;
}

void process_catch_stop(void)
{
	const struct sigaction action = { .sa_handler = ask_to_stop };
	struct sigaction hangup;

	process_set_signal(SIGINT, &action);
	process_set_signal(SIGTERM, &action);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
		process_set_signal(SIGHUP, &action);
}

bool process_stopping(void)
{
	return stopping;
}

void process_note_stuck(void)
{
	stuck = true;
}

_Noreturn void process_exit(int status)
{
	if (fflush(stdout) && errno != EPIPE)
		status = fail_with(rt_errno(), "cannot write to standard output");
	if (!stuck)
		exit(status);
	closefrom(0);
	_exit(status);
}
