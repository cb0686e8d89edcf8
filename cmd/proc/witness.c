#include "cmd/proc/witness.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/proc/process.h"
#include "libcore/util/futex.h"

#define WITNESS_NAME "signal-witness"
#define SAME_SIGNAL_NS (150 * RT_MS) /* two copies this close together were sent as one */
#define MAX_ANSWER_NS RT_SEC

enum {
	IN_OUR_GROUP,
	IN_OWN_GROUP,
	WITNESSES
};

/* In shared memory. A witness copies `asked` to `answered` once it has no signal pending. */
struct report {
	_Atomic bool seen[NSIG];
	_Atomic uint32_t asked, answered;
};

static struct witness {
	pid_t pid;
	struct report *report;
	/* By the supervisor's clock, so that both copies of a signal are late if it was held up. */
	uint64_t seen_ns[NSIG];
} witnesses[WITNESSES];

/*
 * The command line becomes "signal-witness CMD...". A pattern given to pkill then matches a witness
 * if it matches the job, and not if it matches only rdmatop.
 */
static void set_name(char **command)
{
	int room = (int)(command[0] - program_invocation_name);

	snprintf(program_invocation_name, (size_t)room, "%-*s", room - 1, WITNESS_NAME);
	prctl(PR_SET_NAME, WITNESS_NAME);
}

/* Returns false if no signal came. A NULL `timeout` waits for ever. */
static bool report_signal(struct report *report, const struct timespec *timeout)
{
	siginfo_t info;
	sigset_t all;

	sigfillset(&all);
	if (sigtimedwait(&all, &info, timeout) < 0)
		return errno == EINTR;
	if (info.si_pid != getppid()) {
		report->seen[info.si_signo] = true;
		process_wake_supervisor();
	}
	return true;
}

static _Noreturn void witness_main(struct report *report, char **command)
{
	set_name(command);
	closefrom(0);
	for (;;) {
		uint32_t asked = report->asked;

		while (report_signal(report, &(struct timespec){ 0 }))
			continue;
		report->answered = asked;
		rt_futex_wake(&report->answered);
		if (report->asked == asked)
			report_signal(report, NULL);
	}
}

void witnesses_start(char **command)
{
	struct report *reports = process_map_shared(WITNESSES * sizeof(*reports));

	for (int i = 0; reports && i < WITNESSES; i++) {
		pid_t pid = process_fork_helper();

		if (!pid)
			witness_main(&reports[i], command);
		if (pid < 0)
			return;
		if (i == IN_OWN_GROUP)
			setpgid(pid, pid);
		witnesses[i].pid = pid;
		witnesses[i].report = &reports[i];
	}
}

static void send_to_witnesses(int signal)
{
	for (int i = 0; i < WITNESSES; i++)
		if (witnesses[i].pid)
			kill(witnesses[i].pid, signal);
}

void witnesses_stop(void)
{
	send_to_witnesses(SIGKILL);
	for (int i = 0; i < WITNESSES; i++) {
		if (witnesses[i].pid)
			waitpid(witnesses[i].pid, NULL, 0);
		witnesses[i].pid = 0;
	}
}

void witnesses_note_reaped(pid_t pid)
{
	for (int i = 0; i < WITNESSES; i++)
		if (witnesses[i].pid == pid)
			witnesses[i].pid = 0;
}

void witnesses_continue(void)
{
	send_to_witnesses(SIGCONT);
}

void witnesses_collect(void)
{
	for (int i = 0; i < WITNESSES; i++)
		for (int signal = 1; witnesses[i].report && signal < NSIG; signal++)
			if (atomic_exchange(&witnesses[i].report->seen[signal], false))
				witnesses[i].seen_ns[signal] = rt_now();
}

/* On a busy machine the witness may not have run since the signal came, so wait until it has. */
static void wait_for_answer(const struct witness *witness)
{
	struct report *report = witness->report;
	uint64_t deadline = rt_now() + MAX_ANSWER_NS;
	uint32_t asked = ++report->asked, answered;

	kill(witness->pid, SIGCHLD);
	while ((answered = report->answered) != asked && rt_now() < deadline)
		rt_futex_wait(&report->answered, answered, deadline);
}

static bool saw(const struct witness *witness, int signal, uint64_t received_ns)
{
	if (witness->pid)
		wait_for_answer(witness);
	witnesses_collect();
	return witness->seen_ns[signal] && witness->seen_ns[signal] + SAME_SIGNAL_NS >= received_ns;
}

bool witnesses_saw(int signal, uint64_t received_ns, pid_t job)
{
	return saw(&witnesses[getpgid(job) == getpgrp() ? IN_OUR_GROUP : IN_OWN_GROUP], signal,
		   received_ns);
}
