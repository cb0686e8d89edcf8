#include "cmd/proc/process.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/cli/log.h"
#include "cmd/proc/shared_state.h"
#include "libcore/bpf/capabilities.h"
#include "libcore/util/futex.h"

/* timeout(1) and others signal both a process and its group, which is one request. */
#define SAME_REQUEST_NS (RT_SEC / 2)

static struct shared_state unshared_state;
struct shared_state *shared_state = &unshared_state;

static struct sigaction inherited[NSIG];
static sigset_t inherited_mask;
static struct rlimit inherited_files;
static bool changed[NSIG], is_worker, stuck, threads_ended;
static volatile sig_atomic_t stopping;

void process_set_signal(int signal, const struct sigaction *action)
{
	sigaction(signal, action, changed[signal] ? NULL : &inherited[signal]);
	changed[signal] = true;
}

bool process_was_ignoring(int signal)
{
	struct sigaction action = inherited[signal];

	if (!changed[signal])
		sigaction(signal, NULL, &action);
	return action.sa_handler == SIG_IGN;
}

void process_ignore_write_signals(void)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };

	process_set_signal(SIGPIPE, &ignore);
	process_set_signal(SIGXFSZ, &ignore);
}

int process_prepare(void)
{
	int err;

	if (getuid() != geteuid() || getgid() != getegid())
		return fail("refusing to run setuid or setgid; "
			    "use sudo, or file capabilities as rdmatop(1) describes");
	err = getauxval(AT_SECURE) && getuid() ? rt_capabilities_set(0) : 0;
	if (err)
		return fail_with(err, "cannot set aside file capabilities");
	/* Rows must not go to whatever is opened first, if a standard descriptor is closed. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) != fd)
			return EXIT_ERROR;
	/* Reader threads allocate only as they start, so a heap for each would be a waste. */
	mallopt(M_ARENA_MAX, 1);
	process_ignore_write_signals();
	if (getrlimit(RLIMIT_NOFILE, &inherited_files) == 0)
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ inherited_files.rlim_max, inherited_files.rlim_max });
	return EXIT_OK;
}

void process_raise_default(int signal)
{
	sigset_t only, old;

	sigemptyset(&only);
	sigaddset(&only, signal);
	process_set_signal(signal, &(struct sigaction){ .sa_handler = SIG_DFL });
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &only, &old);
	sigprocmask(SIG_SETMASK, &old, NULL);
}

void process_restore_mask(void)
{
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

void process_restore_signals(void)
{
	for (int signal = 1; signal < NSIG; signal++)
		if (changed[signal])
			sigaction(signal, &inherited[signal], NULL);
	process_restore_mask();
}

void process_restore_limits(void)
{
	if (inherited_files.rlim_max)
		setrlimit(RLIMIT_NOFILE, &inherited_files);
}

void *process_map_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

int process_become_supervisor(void)
{
	struct shared_state *mapped = process_map_shared(sizeof(*mapped));
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &inherited_mask);
	/* If SIGCHLD is ignored, the kernel discards the statuses of children. */
	process_set_signal(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL });
	if (mapped)
		shared_state = mapped;
	shared_state->supervisor = getpid();
	return mapped ? 0 : -ENOMEM;
}

pid_t process_fork_helper(void)
{
	pid_t pid = fork();

	if (pid)
		return pid < 0 ? rt_errno() : pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != shared_state->supervisor)
		_exit(EXIT_ERROR);
	return 0;
}

void process_wake_supervisor(void)
{
	kill(shared_state->supervisor, SIGCHLD);
}

/* A stuck thread would keep our descriptors open, and a reader of our output waiting. */
static void report_early(int status)
{
	closefrom(0);
	if (!is_worker)
		return;
	shared_state->worker_status = status;
	shared_state->worker_reported = true;
	rt_futex_wake(&shared_state->worker_reported);
	process_wake_supervisor();
}

/* This also covers an exit() in the middle of the work, as when memory runs out. */
static void report_unless_threads_ended(int status, void *unused)
{
	(void)unused;
	if (threads_ended)
		return;
	fflush(stdout);
	report_early(W_EXITCODE(status, 0));
	_exit(status);
}

static void die_of(int signal)
{
	report_early(W_EXITCODE(0, signal));
	process_raise_default(signal);
}

/* Otherwise the signal's only purpose is to interrupt a wait. */
static void die_if_dismissed(int signal)
{
	(void)signal;
	if (shared_state->worker_dismissed)
		die_of(SIGKILL);
}

void process_become_worker(enum worker_kind kind)
{
	static const int requests_to_end[] = { SIGHUP, SIGINT, SIGTERM };
	sigset_t needed;

	is_worker = true;
	prctl(PR_SET_NAME, "rdmatop-worker");
	on_exit(report_unless_threads_ended, NULL);
	if (kind == WORKER_ALONE) {
		for (size_t i = 0; i < RT_COUNT(requests_to_end); i++)
			if (!process_was_ignoring(requests_to_end[i]))
				process_set_signal(requests_to_end[i],
						   &(struct sigaction){ .sa_handler = die_of });
		process_restore_mask();
		return;
	}
	process_set_signal(SIGCHLD, &(struct sigaction){ .sa_handler = die_if_dismissed,
							 .sa_flags = SA_RESTART });
	sigemptyset(&needed);
	sigaddset(&needed, SIGCHLD);
	sigaddset(&needed, SIGSEGV); /* for a sanitizer's report */
	sigprocmask(SIG_UNBLOCK, &needed, NULL);
}

/* A signal to our group comes twice, directly and through the supervisor, so each way counts apart.
 */
static void ask_to_stop(int signal, siginfo_t *info, void *context)
{
	static volatile uint64_t first_direct_ns, first_relayed_ns;
	volatile uint64_t *first_ns =
		info->si_pid == shared_state->supervisor ? &first_relayed_ns : &first_direct_ns;

	(void)context;
	if (!*first_ns)
		*first_ns = rt_now();
	if (stopping == signal && rt_now() - *first_ns > SAME_REQUEST_NS)
		die_of(signal);
	stopping = signal;
}

void process_catch_stop(void)
{
	const struct sigaction action = { .sa_sigaction = ask_to_stop, .sa_flags = SA_SIGINFO };

	process_set_signal(SIGINT, &action);
	process_set_signal(SIGTERM, &action);
	if (!process_was_ignoring(SIGHUP)) /* as under nohup */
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
	threads_ended = !stuck;
	exit(status);
}
