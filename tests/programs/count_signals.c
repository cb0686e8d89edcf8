/* Says that it is ready, and then how often SIGTERM came within 400 ms of the first. */
#include <signal.h>
#include <stdio.h>

int main(void)
{
	struct timespec wait = { .tv_sec = 20 };
	sigset_t set;
	int count = 0;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	puts("ready");
	fflush(stdout);
	for (; sigtimedwait(&set, NULL, &wait) == SIGTERM; count++)
		wait = (struct timespec){ .tv_nsec = 400000000 };
	printf("%d\n", count);
	return 0;
}
