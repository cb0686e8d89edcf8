/* Prints its pid when it is ready, and then how often a signal came within 400 ms of the last. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct timespec wait = { .tv_sec = 20 };
	sigset_t set;
	int count = 0;

	sigemptyset(&set);
	sigaddset(&set, argc > 1 ? (int)strtol(argv[1], NULL, 10) : SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	printf("%d\n", getpid());
	fflush(stdout);
	for (; TEMP_FAILURE_RETRY(sigtimedwait(&set, NULL, &wait)) > 0; count++)
		wait = (struct timespec){ .tv_nsec = 400000000 };
	printf("%d\n", count);
	return 0;
}
