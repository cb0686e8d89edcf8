#include "libcore/util/thread.h"

#include <signal.h>
#include <unistd.h>

#include "libcore/util/futex.h"

#define STACK_BYTES ((size_t)256 << 10)

static void publish(_Atomic uint32_t *word, uint32_t value)
{
	*word = value;
	rt_futex_wake(word);
}

static void *thread_main(void *arg)
{
	struct rt_thread *thread = arg;

	publish(&thread->tid, (uint32_t)gettid());
	thread->run(thread);
	publish(&thread->done, 1);
	return NULL;
}

int rt_thread_start(struct rt_thread *thread, void (*run)(struct rt_thread *thread))
{
	pthread_attr_t attr;
	sigset_t all, old;
	int err;

	*thread = (struct rt_thread){ .run = run };
	sigfillset(&all);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(&thread->handle, &attr, thread_main, thread);
	/* The stack also holds the host program's thread-local storage, which may not fit. */
	if (err == EINVAL)
		err = pthread_create(&thread->handle, NULL, thread_main, thread);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attr);
	return -err;
}

uint32_t rt_thread_id(struct rt_thread *thread)
{
	while (!thread->tid)
		rt_futex_wait(&thread->tid, 0, RT_NEVER);
	return thread->tid;
}

int rt_thread_join(struct rt_thread *thread, uint64_t deadline)
{
	while (!thread->done)
		if (rt_futex_wait(&thread->done, 0, deadline) == -ETIMEDOUT)
			return -ETIMEDOUT;
	return -pthread_join(thread->handle, NULL);
}
