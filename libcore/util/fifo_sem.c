#include "libcore/util/fifo_sem.h"

#include "libcore/util/futex.h"

struct rt_waiter {
	struct rt_waiter *next;
	_Atomic uint32_t admitted;
};

void rt_fifo_sem_init(struct rt_fifo_sem *sem, long room)
{
	*sem = (struct rt_fifo_sem){ PTHREAD_MUTEX_INITIALIZER, room, NULL, &sem->first };
}

bool rt_fifo_sem_try(struct rt_fifo_sem *sem)
{
	bool entered;

	pthread_mutex_lock(&sem->lock);
	entered = sem->room > 0;
	sem->room -= entered;
	pthread_mutex_unlock(&sem->lock);
	return entered;
}

static void admit(struct rt_fifo_sem *sem, struct rt_waiter *waiter)
{
	struct rt_waiter **link = &sem->first;

	while (*link != waiter)
		link = &(*link)->next;
	*link = waiter->next;
	if (!*link)
		sem->last = link;
	sem->room--;
	waiter->admitted = 1;
}

void rt_fifo_sem_wait(struct rt_fifo_sem *sem, uint64_t deadline)
{
	struct rt_waiter self = { 0 };
	bool late = false;

	pthread_mutex_lock(&sem->lock);
	*sem->last = &self;
	sem->last = &self.next;
	if (sem->room > 0)
		admit(sem, &self);
	pthread_mutex_unlock(&sem->lock);
	while (!self.admitted && !late)
		late = rt_futex_wait(&self.admitted, 0, deadline) == -ETIMEDOUT;
	if (!late)
		return; /* NOLINT(*StackAddressEscape): admit() has unlinked it */
	pthread_mutex_lock(&sem->lock);
	if (!self.admitted)
		admit(sem, &self);
	pthread_mutex_unlock(&sem->lock);
}

void rt_fifo_sem_post(struct rt_fifo_sem *sem)
{
	struct rt_waiter *next;

	pthread_mutex_lock(&sem->lock);
	next = ++sem->room > 0 ? sem->first : NULL;
	if (next)
		admit(sem, next);
	pthread_mutex_unlock(&sem->lock);
	/* If the waiter has already returned, this is only a spurious wake-up. */
	if (next)
		rt_futex_wake(&next->admitted);
}
