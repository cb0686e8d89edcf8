#include "cmd/proc/signal_relay.h"

#include <unistd.h>

#include "cmd/proc/witness.h"

/* How long a sender may take to signal every process of a cgroup, one after another. */
#define SWEEP_NS (30 * RT_MS)
#define MAX_WAITING 64

/* A signal waits for SWEEP_NS, in case the witnesses and the job are about to get it too. */
static struct waiting_signal {
	siginfo_t info;
	uint64_t received_ns;
} waiting[MAX_WAITING];
static size_t n_waiting;
static pid_t relay_target;
static bool witnessed;

void relay_open(pid_t target, char **command)
{
	relay_target = target;
	witnessed = command;
	if (command)
		witnesses_start(command);
}

void relay_close(void)
{
	n_waiting = 0;
	witnesses_stop();
}

static void send_signal(const siginfo_t *info)
{
	if (info->si_code == SI_QUEUE)
		sigqueue(relay_target, info->si_signo, info->si_value);
	else
		kill(relay_target, info->si_signo);
}

static void remove_waiting(size_t index)
{
	n_waiting--;
	memmove(&waiting[index], &waiting[index + 1], (n_waiting - index) * sizeof(*waiting));
}

static void send_oldest(void)
{
	if (!witnesses_saw(waiting->info.si_signo, waiting->received_ns, relay_target))
		send_signal(&waiting->info);
	remove_waiting(0);
}

void relay_wait(siginfo_t *info)
{
	sigset_t all;

	sigfillset(&all);
	for (;;) {
		uint64_t now = rt_now(), due = MAX(waiting->received_ns + SWEEP_NS, now);
		struct timespec timeout = rt_timespec(due - now);

		if (sigtimedwait(&all, info, n_waiting ? &timeout : NULL) > 0)
			break;
		if (errno == EAGAIN)
			send_oldest();
	}
	witnesses_collect();
}

/* A terminal sends these to its whole foreground group, which needs no witness to tell. */
static bool is_from_terminal(const siginfo_t *info)
{
	int signal = info->si_signo;

	return info->si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT ||
					      signal == SIGWINCH || is_stop_signal(signal));
}

/* As in the kernel, SIGCONT discards a pending stop signal, and the other way round. */
static bool supersedes(int later, int earlier)
{
	if (later == SIGCONT && is_stop_signal(earlier))
		return true;
	return earlier == SIGCONT && is_stop_signal(later);
}

/* As in the kernel, only real-time signals can be pending more than once. */
static bool is_merged(int signal)
{
	for (size_t i = 0; signal < SIGRTMIN && i < n_waiting; i++)
		if (waiting[i].info.si_signo == signal)
			return true;
	return false;
}

void relay_pass_on(const siginfo_t *info)
{
	for (size_t i = n_waiting; i-- > 0;)
		if (supersedes(info->si_signo, waiting[i].info.si_signo))
			remove_waiting(i);
	if (info->si_signo == SIGCONT)
		witnesses_continue();
	if (is_merged(info->si_signo) ||
	    (is_from_terminal(info) && getpgid(relay_target) == getpgrp()))
		return;
	if (!witnessed) {
		send_signal(info);
		return;
	}
	if (n_waiting == MAX_WAITING)
		send_oldest();
	waiting[n_waiting++] = (struct waiting_signal){ *info, rt_now() };
}
