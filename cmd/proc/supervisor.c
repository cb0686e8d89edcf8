#include "cmd/proc/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/proc/child.h"
#include "cmd/proc/orphans.h"
#include "cmd/proc/process.h"
#include "cmd/proc/shared_state.h"
#include "cmd/proc/signal_relay.h"
#include "cmd/proc/witness.h"
#include "libcore/util/futex.h"

/* A signal to every process may end the job before it reaches us, and must not cost the rows. */
#define LATE_SIGNAL_NS (250 * RT_MS)
#define MAX_DISMISSAL_NS (200 * RT_MS)
#define TROUBLE W_EXITCODE(EXIT_ERROR, 0)

struct supervised {
	pid_t pid;	/* 0 once the process has ended */
	int status;	/* in the form that waitpid() gives */
	int stopped_by; /* a signal, or 0 */
};

struct supervisor {
	struct supervised worker, job;
	bool has_job, adopts_orphans;
	int stop_signal; /* one that we have got, and not yet obeyed */
	uint64_t job_ended_ns;
};

/* Ends as a child has: a shell leaves its loop only if we really die of the user's SIGINT. */
static _Noreturn void end_like(int status)
{
	relay_close();
	if (WIFEXITED(status))
		exit(WEXITSTATUS(status));
	prctl(PR_SET_DUMPABLE, 0); /* our core would overwrite the child's */
	process_raise_default(WTERMSIG(status));
	_exit(128 + WTERMSIG(status)); /* pid 1 cannot kill itself */
}

static int final_status(const struct supervisor *supervisor)
{
	int own = supervisor->worker.status;

	if (!supervisor->has_job)
		return own;
	if (supervisor->job.status || !own)
		return supervisor->job.status;
	if (!WIFEXITED(own) || WEXITSTATUS(own) > EXIT_UNDECIDED)
		own = TROUBLE;
	return W_EXITCODE(OWN_STATUS_BASE + WEXITSTATUS(own), 0);
}

static void signal_worker(const struct supervisor *supervisor, int signal)
{
	if (supervisor->worker.pid)
		kill(supervisor->worker.pid, signal);
}

/* Our end would kill the worker anyway, but too abruptly for it to close our output. */
static _Noreturn void dismiss_worker_and_end(const struct supervisor *supervisor, int status)
{
	shared_state->worker_dismissed = true;
	signal_worker(supervisor, SIGCHLD);
	if (supervisor->worker.pid)
		rt_futex_wait(&shared_state->worker_reported, false, rt_now() + MAX_DISMISSAL_NS);
	end_like(status);
}

static void note_status(struct supervised *process, int status)
{
	process->stopped_by = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
	if (WIFEXITED(status) || WIFSIGNALED(status))
		*process = (struct supervised){ .status = status };
}

/* Orphans are reaped too: we are given them as pid 1, and after orphans_adopt(). */
static void reap(struct supervisor *supervisor)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
		if (pid == supervisor->job.pid) {
			note_status(&supervisor->job, status);
		} else if (pid == supervisor->worker.pid) {
			note_status(&supervisor->worker, status);
			if (supervisor->has_job && WIFSIGNALED(status))
				log_error(0,
					  "monitoring has ended, since the worker process died: %s",
					  strsignal(WTERMSIG(status)));
		} else if (WIFEXITED(status) || WIFSIGNALED(status)) {
			witnesses_note_reaped(pid);
		}
	}
	if (shared_state->worker_reported)
		note_status(&supervisor->worker, shared_state->worker_status);
	if (supervisor->adopts_orphans && supervisor->worker.pid)
		shared_state->orphan = orphans_find();
}

static void announce_end_of_job(struct supervisor *supervisor)
{
	/* The job was killed before it began, so the worker has nothing to report. */
	if (WIFSIGNALED(supervisor->job.status) && shared_state->child_order == CHILD_HELD)
		dismiss_worker_and_end(supervisor, supervisor->job.status);
	supervisor->job_ended_ns = rt_now();
	supervisor->stop_signal = 0;
	shared_state->child_ended = true;
	rt_futex_wake(&shared_state->child_ended);
	signal_worker(supervisor, SIGCHLD);
	relay_close();
}

/*
 * The shell sees only us, so we stop when the process that we stand for has stopped, and no sooner:
 * it may have a terminal to restore, or may ignore the signal. Returns the signal to stop by, or 0.
 */
static int due_stop_signal(const struct supervisor *supervisor)
{
	const struct supervised *front =
		supervisor->has_job ? &supervisor->job : &supervisor->worker;

	if (supervisor->stop_signal)
		return front->stopped_by || !front->pid ? supervisor->stop_signal : 0;
	/* A program that reads Ctrl-Z as a key stops only itself. */
	if (is_stop_signal(front->stopped_by) && tcgetpgrp(STDIN_FILENO) == getpgrp())
		return front->stopped_by;
	return 0;
}

static void stop_until_continued(struct supervisor *supervisor, int signal)
{
	signal_worker(supervisor, SIGSTOP);
	process_raise_default(signal);
	signal_worker(supervisor, SIGCONT);
	supervisor->stop_signal = supervisor->job.stopped_by = supervisor->worker.stopped_by = 0;
}

static bool kills_by_default(int signal)
{
	return signal != SIGCONT && signal != SIGURG && signal != SIGWINCH &&
	       !is_stop_signal(signal);
}

static void handle_signal(struct supervisor *supervisor, const siginfo_t *info)
{
	int signal = info->si_signo;
	bool job_ended = supervisor->has_job && !supervisor->job.pid;

	/* A failed write of our own raises SIGPIPE or SIGXFSZ in our name. */
	if (signal == SIGCHLD || info->si_pid == getpid())
		return;
	if (is_stop_signal(signal))
		supervisor->stop_signal = signal;
	if (signal == SIGCONT) {
		supervisor->stop_signal = 0;
		signal_worker(supervisor, SIGCONT);
	}
	if (!job_ended)
		relay_pass_on(info);
	else if (kills_by_default(signal) && !process_was_ignoring(signal) &&
		 rt_now() - supervisor->job_ended_ns > LATE_SIGNAL_NS)
		dismiss_worker_and_end(supervisor, W_EXITCODE(0, signal));
}

static _Noreturn void supervise(struct supervisor *supervisor)
{
	for (;;) {
		siginfo_t info;
		int stop_signal;

		reap(supervisor);
		if (supervisor->has_job && !supervisor->job.pid && !supervisor->job_ended_ns)
			announce_end_of_job(supervisor);
		if (!supervisor->worker.pid && !supervisor->job.pid)
			end_like(final_status(supervisor));
		stop_signal = due_stop_signal(supervisor);
		if (stop_signal)
			stop_until_continued(supervisor, stop_signal);
		relay_wait(&info);
		handle_signal(supervisor, &info);
	}
}

void supervisor_start(char **command, bool adopt_orphans)
{
	struct supervisor supervisor = { .has_job = command,
					 .adopts_orphans = command && adopt_orphans };
	int err = process_become_supervisor();
	pid_t worker;

	if (supervisor.adopts_orphans)
		orphans_adopt();
	supervisor.job.pid = command ? child_fork(command) : 0;
	if (supervisor.job.pid < 0)
		_exit(OWN_STATUS_BASE +
		      fail_with(supervisor.job.pid, "cannot start %s", command[0]));
	worker = err ? err : process_fork_helper();
	if (!worker) {
		process_become_worker(command ? WORKER_BESIDE_JOB : WORKER_ALONE);
		return;
	}
	/* Without a worker we can still do the work, and only a hung card would delay our exit. */
	if (worker < 0 && !command) {
		process_restore_mask();
		return;
	}
	if (worker < 0) {
		log_error(worker, "cannot start the worker process");
		supervisor.worker.status = TROUBLE;
	}
	supervisor.worker.pid = MAX(worker, 0);
	relay_open(command ? supervisor.job.pid : worker, command);
	if (supervisor.adopts_orphans)
		orphans_exclude_children();
	if (command)
		child_let_go();
	supervise(&supervisor);
}
