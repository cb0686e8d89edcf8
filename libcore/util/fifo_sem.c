#include "libcore/util/fifo_sem.h"

#include "libcore/util/futex.h"

struct rt_waiter {
	struct rt_waiter *next;
	_Atomic uint32_t admitted;
};

void rt_gate_init(struct rt_gate *gate, long room)
{
	*gate = (struct rt_gate){ PTHREAD_MUTEX_INITIALIZER, room, NULL, &gate->first };
}

bool rt_gate_try(struct rt_gate *gate)
{
	bool entered;

	pthread_mutex_lock(&gate->lock);
	entered = gate->room > 0;
	gate->room -= entered;
	pthread_mutex_unlock(&gate->lock);
	return entered;
}

static void admit(struct rt_gate *gate, struct rt_waiter *waiter)
{
	struct rt_waiter **link = &gate->first;

	while (*link != waiter)
		link = &(*link)->next;
	*link = waiter->next;
	if (!*link)
		gate->last = link;
	gate->room--;
	waiter->admitted = 1;
}

void rt_gate_enter(struct rt_gate *gate, uint64_t deadline)
{
	struct rt_waiter self = { 0 };
	bool late = false;

	pthread_mutex_lock(&gate->lock);
	*gate->last = &self;
	gate->last = &self.next;
	if (gate->room > 0)
		admit(gate, &self);
	pthread_mutex_unlock(&gate->lock);
	while (!self.admitted && !late)
		late = rt_futex_wait(&self.admitted, 0, deadline) == -ETIMEDOUT;
	if (!late)
		return; /* NOLINT(*StackAddressEscape): admit() has unlinked it */
	pthread_mutex_lock(&gate->lock);
	if (!self.admitted)
		admit(gate, &self);
	pthread_mutex_unlock(&gate->lock);
}

void rt_gate_leave(struct rt_gate *gate)
{
	struct rt_waiter *next;

	pthread_mutex_lock(&gate->lock);
	next = ++gate->room > 0 ? gate->first : NULL;
	if (next)
		admit(gate, next);
	pthread_mutex_unlock(&gate->lock);
	/* It may have gone already, and then this is only a spurious wake-up. */
	if (next)
		rt_futex_wake(&next->admitted);
}
