/*
 * Stands in for libcore/util/clock.c. A thread that waits hands its turn to the thread that is due
 * first, and the clock jumps to that time. So every run of a test is the same, and none sleeps.
 */
#include "tests/schedule/clock.h"

#include <pthread.h>
#include <semaphore.h>

#include "libcore/util/futex.h"
#include "tests/unit/check.h"

struct task {
	sem_t turn;
	uint64_t due, arrival;	/* of tasks that are due together, the first to arrive runs first */
	_Atomic uint32_t *word; /* the futex that it waits on, until it is woken */
	void *(*run)(void *arg);
	void *arg;
};

static struct task tasks[256];
static size_t n_tasks = 1;
static _Thread_local struct task *self = tasks;
/* The host has booted recently, so that some intervals reach back to before its clock began. */
static uint64_t now = 10 * RT_SEC, arrivals, timer_due = RT_NEVER;
static _Atomic uint32_t timer_word;

__attribute__((constructor)) static void adopt_main_thread(void)
{
	sem_init(&tasks[0].turn, 0, 0);
}

static void make_due(struct task *task, uint64_t due)
{
	task->due = MAX(due, now);
	task->arrival = arrivals++;
}

static void pass_turn(void)
{
	struct task *next = tasks;

	for (struct task *task = tasks; task < tasks + n_tasks; task++)
		if (task->due < next->due ||
		    (task->due == next->due && task->arrival < next->arrival))
			next = task;
	CHECK(next->due != RT_NEVER); /* otherwise every thread waits for ever */
	now = MAX(now, next->due);
	sem_post(&next->turn);
}

static void await_turn(void)
{
	while (sem_wait(&self->turn))
		continue;
}

uint64_t rt_now(void)
{
	return now;
}

int rt_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline)
{
	bool woken;

	if (*word != expected)
		return 0;
	self->word = word;
	make_due(self, deadline);
	pass_turn();
	await_turn();
	woken = !self->word;
	self->word = NULL;
	return woken ? 0 : -ETIMEDOUT;
}

void rt_futex_wake(_Atomic uint32_t *word)
{
	for (struct task *task = tasks; task < tasks + n_tasks; task++) {
		if (task->word == word) {
			task->word = NULL;
			make_due(task, now);
		}
	}
}

int rt_sleep_until(uint64_t deadline)
{
	static _Atomic uint32_t never_woken;

	rt_futex_wait(&never_woken, 0, deadline);
	return 0;
}

void rt_timer_set(int fd, uint64_t when)
{
	CHECK(fd >= 0);
	timer_due = when;
	rt_futex_wake(&timer_word);
}

bool clock_poll(uint64_t deadline)
{
	while (now < MIN(timer_due, deadline))
		rt_futex_wait(&timer_word, 0, MIN(timer_due, deadline));
	return now >= timer_due;
}

void clock_freeze(uint64_t duration_ns)
{
	now += duration_ns;
}

bool clock_on_main_thread(void)
{
	return self == tasks;
}

static void *run_task(void *task)
{
	void *result;

	self = task;
	await_turn();
	result = self->run(self->arg);
	make_due(self, RT_NEVER);
	pass_turn();
	return result;
}

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*): the linker's --wrap chooses these names */
__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
			  void *arg)
{
	struct task *task = &tasks[n_tasks++];

	CHECK(n_tasks <= RT_COUNT(tasks));
	*task = (struct task){ .run = run, .arg = arg };
	sem_init(&task->turn, 0, 0);
	make_due(task, now);
	CHECK(__real_pthread_create(thread, attr, run_task, task) == 0);
	return 0;
}
/* NOLINTEND(*reserved-identifier,cert-dcl*) */
