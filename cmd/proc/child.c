#include "cmd/proc/child.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/cli/log.h"
#include "cmd/proc/process.h"
#include "libcore/device/sysfs.h"

#define OWN_STATUS_BASE 120
#define ARRIVAL (30 * RT_MS)	  /* for a signal to a whole group or cgroup to reach all of it */
#define SAME_SIGNAL (150 * RT_MS) /* two copies this close together are one */

static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };

static pid_t child, witness;
static int start_fd = -1, to_witness = -1, status;
static bool ended;
static volatile sig_atomic_t got_sigchld;

/* Children that a shell left us when it ran us, as for 2> >(tee log). They are not the job's. */
static pid_t *inherited;
static size_t n_inherited;
static int adoption_error;

static sigset_t passed_set(void)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < RT_COUNT(passed_on); i++)
		sigaddset(&set, passed_on[i]);
	return set;
}

static void on_signal(int signal)
{
	int saved = errno;

	if (signal == SIGCHLD)
		got_sigchld = 1;
	else
		send(to_witness, &(char){ (char)signal }, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	errno = saved;
}

/* Otherwise `pkill rdmatop` would seem to have reached the job too. */
static void hide_name(char **command)
{
	while (command[1])
		command++;
	memset(program_invocation_name, 0,
	       (size_t)(strchr(*command, '\0') - program_invocation_name));
	prctl(PR_SET_NAME, "signal-witness");
}

/*
 * A signal does not say whether it was sent to us alone, or to a group that has the job in it too.
 * This process is in that group: it passes on the signals that we got and it did not.
 */
static _Noreturn void bear_witness(int from_parent, char **command)
{
	sigset_t set = passed_set();
	uint64_t last[NSIG] = { 0 };
	struct pollfd fds[2];
	char signal;

	dup2(from_parent, 0);
	closefrom(1);
	hide_name(command);
	fds[0] = (struct pollfd){ .fd = 0, .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = signalfd(-1, &set, SFD_NONBLOCK), .events = POLLIN };
	while (poll(fds, 2, -1) >= 0 || errno == EINTR) {
		struct signalfd_siginfo info;
		uint64_t asked = rt_now();

		if (fds[0].revents && read(0, &signal, 1) != 1)
			break;
		if (fds[0].revents)
			rt_sleep_until(asked + ARRIVAL);
		while (read(fds[1].fd, &info, sizeof(info)) > 0)
			if (getpgid(child) == getpgrp())
				last[info.ssi_signo] = rt_now();
		if (fds[0].revents && last[(int)signal] + SAME_SIGNAL < asked) {
			kill(child, signal);
			last[(int)signal] = getpgid(child) == getpgrp() ? 0 : asked;
		}
	}
	_exit(0);
}

static _Noreturn void exec_child(char **command, int from_parent, const sigset_t *mask)
{
	char go;
	int err;

	process_restore();
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (read(from_parent, &go, 1) != 1)
		_exit(0);
	execvp(command[0], command);
	err = rt_errno();
	log_error(err, "cannot run %s", command[0]);
	_exit(err == -ENOENT ? 127 : 126);
}

/* Returns 0 in the child, which gets its end of a socket in `*fd`, as the parent does. */
static pid_t fork_with_socket(int *fd)
{
	int pair[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return -1;
	pid = fork();
	close(pair[pid == 0]);
	*fd = pair[pid != 0];
	return pid;
}

int child_start(char **command)
{
	const struct sigaction action = { .sa_handler = on_signal,
					  .sa_flags = SA_RESTART | SA_NOCLDSTOP };
	sigset_t set = passed_set(), mask;
	int err;

	sigprocmask(SIG_BLOCK, &set, &mask);
	process_set_signal(SIGCHLD, &action);
	for (size_t i = 0; i < RT_COUNT(passed_on); i++)
		process_set_signal(passed_on[i], &action);
	child = fork_with_socket(&start_fd);
	if (!child)
		exec_child(command, start_fd, &mask);
	witness = child < 0 ? -1 : fork_with_socket(&to_witness);
	if (!witness)
		bear_witness(to_witness, command);
	err = rt_errno();
	sigdelset(&mask, SIGCHLD);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return witness < 0 ? fail_with(err, "cannot start %s", command[0]) : EXIT_OK;
}

void child_release(void)
{
	send(start_fd, "", 1, MSG_NOSIGNAL);
}

pid_t child_pid(void)
{
	return child;
}

static void reap(pid_t pid)
{
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	if (pid == witness)
		witness = 0;
	if (pid == child)
		child = 0;
	for (size_t i = 0; i < n_inherited; i++)
		if (inherited[i] == pid)
			inherited[i] = inherited[--n_inherited];
}

/* Returns a child that has ended, still unreaped; 0 if all are running; or -1 if there is none. */
static pid_t ended_child(siginfo_t *info, int flags)
{
	info->si_pid = 0;
	while (waitid(P_ALL, 0, info, WEXITED | WNOWAIT | flags))
		if (errno != EINTR)
			return -1;
	return info->si_pid;
}

/* Reaps orphans. The job is left, so that its id is nobody else's while the witness may use it. */
static void look(int flags)
{
	siginfo_t info;
	pid_t pid;

	while ((pid = ended_child(&info, flags)) > 0 && pid != child)
		reap(pid);
	if (pid <= 0)
		return;
	ended = true;
	status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

bool child_running(void)
{
	if (got_sigchld && !ended) {
		got_sigchld = 0;
		look(WNOHANG);
	}
	return !ended;
}

void child_wait(void)
{
	if (!ended)
		look(0);
}

static void reap_job_and_witness(void)
{
	if (witness > 0) {
		kill(witness, SIGKILL);
		reap(witness);
	}
	if (child > 0)
		reap(child);
}

static bool is_inherited(pid_t pid)
{
	for (size_t i = 0; i < n_inherited; i++)
		if (inherited[i] == pid)
			return true;
	return false;
}

/* The next process in /proc that is a child of ours and not an inherited one, or 0. */
static pid_t next_child(DIR *proc)
{
	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		siginfo_t info;

		if (pid > 0 && !is_inherited(pid) &&
		    waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT | WNOHANG) == 0)
			return pid;
	}
	return 0;
}

void child_adopt_orphans(void)
{
	siginfo_t info;
	DIR *proc = ended_child(&info, WNOHANG) < 0 ? NULL : opendir("/proc");

	for (pid_t pid; (pid = next_child(proc));) {
		XGROW(inherited, n_inherited);
		inherited[n_inherited++] = pid;
	}
	if (proc)
		closedir(proc);
	adoption_error = prctl(PR_SET_CHILD_SUBREAPER, 1) ? rt_errno() : 0;
}

int child_adoption_error(void)
{
	return adoption_error;
}

pid_t child_find_orphan(void)
{
	DIR *proc = opendir("/proc");
	pid_t pid = next_child(proc);

	if (proc)
		closedir(proc);
	return pid;
}

/* Whatever is left of the job descends from a child of ours, since we adopt all its orphans. */
bool child_has_orphans(void)
{
	siginfo_t info;
	pid_t pid;

	reap_job_and_witness();
	while ((pid = ended_child(&info, WNOHANG)) > 0)
		reap(pid);
	return pid == 0 && (!n_inherited || child_find_orphan());
}

bool child_includes(pid_t pid)
{
	while (pid > 1 && !is_inherited(pid)) {
		char path[32], text[512];
		const char *after_name;

		/* The line is "PID (NAME) STATE PARENT ...", and NAME may hold anything. */
		snprintf(path, sizeof(path), "/proc/%d/stat", pid);
		rt_read_text(AT_FDCWD, path, text, sizeof(text));
		after_name = strrchr(text, ')');
		if (!after_name || strlen(after_name) < strlen(") S 1"))
			return false;
		pid = (pid_t)strtol(after_name + strlen(") S "), NULL, 10);
		if (pid == getpid())
			return true;
	}
	return false;
}

int child_status(int own)
{
	if (child > 0) {
		close(start_fd);
		child_wait();
	}
	reap_job_and_witness();
	if (status)
		return status;
	return own ? OWN_STATUS_BASE + own : 0;
}
