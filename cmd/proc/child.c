#include "cmd/proc/child.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cmd/proc/process.h"
#include "cmd/proc/shared_state.h"
#include "libcore/util/futex.h"

#define MAX_VARIABLE_BYTES (128 << 10) /* the kernel's limit for exec */

/*
 * The worker sends the held child one message for each variable, as "NAME=VALUE", and one for each
 * descriptor, with its number as the data. The child goes on when the socket is closed.
 */
union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static pid_t child;
static int child_socket = -1;
static char **first_environment;

static void place_descriptor(int received, int number)
{
	if (received == number)
		return;
	if (number == child_socket)
		child_socket = fcntl(child_socket, F_DUPFD_CLOEXEC, 0);
	dup2(received, number);
	close(received);
}

static bool receive_from_worker(void)
{
	static char data[MAX_VARIABLE_BYTES];
	union descriptor_message control;
	struct msghdr message = { .msg_iov = &(struct iovec){ data, sizeof(data) - 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t length = TEMP_FAILURE_RETRY(recvmsg(child_socket, &message, 0));
	int received, number;
	char *equals;

	if (length <= 0)
		return false;
	data[length] = '\0';
	if (CMSG_FIRSTHDR(&message)) {
		memcpy(&received, CMSG_DATA(&control.header), sizeof(received));
		memcpy(&number, data, sizeof(number));
		place_descriptor(received, number);
	} else if ((equals = strchr(data, '='))) {
		*equals = '\0';
		setenv(data, equals + 1, 1);
	}
	return true;
}

static _Noreturn void hold_and_exec(char **command)
{
	int err;

	process_restore_signals();
	while (receive_from_worker())
		continue;
	if (shared_state->child_order == CHILD_CANCELLED || getppid() != shared_state->supervisor)
		_exit(0);
	if (shared_state->child_order == CHILD_HELD) {
		/* If nobody reads stderr any more, this message must not kill the command. */
		process_ignore_write_signals();
		log_info("running %s without monitoring", command[0]);
		process_restore_signals();
	}
	process_restore_limits();
	execvp(command[0], command);
	err = rt_errno();
	log_error(err, "cannot run %s", command[0]);
	_exit(err == -ENOENT ? 127 : 126);
}

/* setenv() puts a new string in place of the old, so comparing pointers finds what was set. */
static void remember_environment(void)
{
	size_t count = 0;

	while (environ[count])
		count++;
	first_environment = xcalloc(count + 1, sizeof(*environ));
	memcpy(first_environment, environ, count * sizeof(*environ));
}

static bool is_inherited_variable(const char *variable)
{
	for (char **first = first_environment; *first; first++)
		if (*first == variable)
			return true;
	return false;
}

pid_t child_fork(char **command)
{
	int pair[2];

	remember_environment();
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return rt_errno();
	child = fork();
	if (child < 0)
		return rt_errno();
	close(child ? pair[0] : pair[1]);
	child_socket = child ? pair[1] : pair[0];
	if (!child)
		hold_and_exec(command);
	return child;
}

void child_let_go(void)
{
	close(child_socket);
	child_socket = -1;
}

pid_t child_pid(void)
{
	return child;
}

void child_pass_descriptor(int fd)
{
	union descriptor_message control = { .bytes = { 0 } };
	const struct msghdr message = { .msg_iov = &(struct iovec){ &fd, sizeof(fd) },
					.msg_iovlen = 1,
					.msg_control = &control,
					.msg_controllen = sizeof(control) };

	control.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(fd)),
					   .cmsg_level = SOL_SOCKET,
					   .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	if (fcntl(fd, F_GETFD) == 0)
		sendmsg(child_socket, &message, MSG_NOSIGNAL);
}

void child_release(void)
{
	for (char **variable = environ; *variable; variable++)
		if (!is_inherited_variable(*variable))
			send(child_socket, *variable, strlen(*variable), MSG_NOSIGNAL);
	shared_state->child_order = CHILD_RELEASED;
	child_let_go();
}

void child_cancel(void)
{
	shared_state->child_order = CHILD_CANCELLED;
}

bool child_running(void)
{
	return !shared_state->child_ended;
}

void child_wait(void)
{
	while (child_running())
		rt_futex_wait(&shared_state->child_ended, 0, RT_NEVER);
}
