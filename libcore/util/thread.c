#include "libcore/util/thread.h"

#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "libcore/util/futex.h"

#define STACK_SIZE ((size_t)256 << 10)

enum phase {
	STARTING,
	IDLE,
	REQUESTED,
	QUITTING,
	DEAD
};

struct rt_nursery {
	bool separate;
	pthread_t borrowed_from;
	pid_t parent;
	_Atomic uint32_t phase;
	struct rt_thread *request;
	int result;
	alignas(16) char stack[65536];
};

static void announce(_Atomic uint32_t *word, uint32_t value)
{
	*word = value;
	rt_futex_wake(word);
}

static uint32_t wait_while(_Atomic uint32_t *word, uint32_t value)
{
	uint32_t now;

	while ((now = *word) == value)
		rt_futex_wait(word, value, RT_NEVER);
	return now;
}

static int create(pthread_t *handle, void *(*fn)(void *), void *arg, bool guarded)
{
	pthread_attr_t attr;
	sigset_t all, old;
	int err;

	sigfillset(&all);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	if (!guarded)
		pthread_attr_setguardsize(&attr, 0);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(handle, &attr, fn, arg);
	/* The stack also holds the program's thread-local storage, which may not fit. */
	if (err == EINVAL)
		err = pthread_create(handle, NULL, fn, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attr);
	return -err;
}

static void *thread_main(void *arg)
{
	struct rt_thread *thread = arg;

	announce(&thread->tid, (uint32_t)gettid());
	thread->run(thread);
	announce(&thread->done, 1);
	return NULL;
}

static int serve(void *arg)
{
	struct rt_nursery *nursery = arg;

	prctl(PR_SET_NAME, "rdmatop-readers");
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != nursery->parent)
		return 1;
	announce(&nursery->phase, IDLE);
	while (wait_while(&nursery->phase, IDLE) == REQUESTED) {
		nursery->result =
			create(&nursery->request->handle, thread_main, nursery->request, true);
		announce(&nursery->phase, IDLE);
	}
	return 0;
}

/* The new process runs on this thread's thread-local storage, so this one stays out of libc. */
static void *lend(void *arg)
{
	struct rt_nursery *nursery = arg;
	int pid =
		clone(serve, nursery->stack + sizeof(nursery->stack), CLONE_VM | CLONE_FILES, arg);

	if (pid > 0)
		syscall(SYS_wait4, pid, NULL, __WALL, NULL);
	announce(&nursery->phase, DEAD);
	return NULL;
}

int rt_nursery_open(struct rt_nursery **out, bool separate)
{
	struct rt_nursery *nursery = calloc(1, sizeof(*nursery));

	if (!nursery)
		return -ENOMEM;
	nursery->parent = getpid();
	/* Where a sandbox forbids the process, plain threads do all but the prompt exit. */
	if (separate && create(&nursery->borrowed_from, lend, nursery, true) == 0) {
		nursery->separate = wait_while(&nursery->phase, STARTING) == IDLE;
		if (!nursery->separate)
			pthread_join(nursery->borrowed_from, NULL);
	}
	*out = nursery;
	return 0;
}

static bool tell(struct rt_nursery *nursery, enum phase phase)
{
	uint32_t idle = IDLE;
	bool told = atomic_compare_exchange_strong(&nursery->phase, &idle, phase);

	rt_futex_wake(&nursery->phase);
	return told;
}

void rt_nursery_close(struct rt_nursery *nursery)
{
	if (nursery && nursery->separate) {
		tell(nursery, QUITTING);
		pthread_join(nursery->borrowed_from, NULL);
	}
	free(nursery);
}

bool rt_nursery_alive(const struct rt_nursery *nursery)
{
	return !nursery->separate || nursery->phase != DEAD;
}

int rt_thread_start(struct rt_nursery *nursery, struct rt_thread *thread,
		    void (*run)(struct rt_thread *thread))
{
	*thread = (struct rt_thread){ .run = run };
	if (!nursery || !nursery->separate)
		return create(&thread->handle, thread_main, thread, true);
	nursery->request = thread;
	if (!tell(nursery, REQUESTED) || wait_while(&nursery->phase, REQUESTED) != IDLE)
		return -ECHILD;
	return nursery->result;
}

int rt_thread_start_light(struct rt_thread *thread, void (*run)(struct rt_thread *thread))
{
	*thread = (struct rt_thread){ .run = run };
	return create(&thread->handle, thread_main, thread, false);
}

uint32_t rt_thread_id(struct rt_thread *thread)
{
	return wait_while(&thread->tid, 0);
}

int rt_thread_join(struct rt_thread *thread, uint64_t deadline)
{
	while (!thread->done)
		if (rt_futex_wait(&thread->done, 0, deadline) == -ETIMEDOUT)
			return -ETIMEDOUT;
	return -pthread_join(thread->handle, NULL);
}
