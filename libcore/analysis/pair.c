#include "libcore/analysis/pair.h"

/* From the surest to the least sure. */
enum likeness {
	BY_HISTORY, /* a recording has followed the one to the other */
	BY_GUID_AND_NAME,
	BY_GUID,
	BY_NAME,
	LIKENESSES
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static const struct rt_port *port_of(const struct rt_pair *pair)
{
	return pair->after ? &pair->after->port : &pair->before->port;
}

static uintptr_t origin_of(const struct rt_pair *pair)
{
	return (uintptr_t)(pair->after ? pair->after->history.origin : pair->before);
}

static int compare_likeness(const struct rt_pair *a, const struct rt_pair *b,
			    enum likeness likeness)
{
	const struct rt_port *x = port_of(a), *y = port_of(b);
	int order = ORDER(x->number, y->number);

	if (likeness == BY_HISTORY)
		return ORDER(origin_of(a), origin_of(b));
	if (!order && likeness != BY_NAME)
		order = strcmp(x->guid, y->guid);
	return order || likeness == BY_GUID ? order : strcmp(x->device, y->device);
}

static int compare_names(const void *a, const void *b)
{
	return rt_port_compare(port_of(a), port_of(b));
}

static int compare_for(const void *a, const void *b, void *likeness)
{
	int order = compare_likeness(a, b, *(enum likeness *)likeness);

	return order ? order : compare_names(a, b);
}

/* Moves the ports of `old` to those of `pairs` that are like them. Returns how many are left. */
static size_t match(struct rt_pair *pairs, size_t n_pairs, struct rt_pair *old, size_t n_old,
		    enum likeness likeness)
{
	bool needs_guid = likeness == BY_GUID_AND_NAME || likeness == BY_GUID;
	size_t left = 0, at = 0;

	qsort_r(pairs, n_pairs, sizeof(*pairs), compare_for, &likeness);
	qsort_r(old, n_old, sizeof(*old), compare_for, &likeness);
	for (size_t i = 0; i < n_old; i++) {
		while (at < n_pairs &&
		       (pairs[at].before || compare_likeness(&pairs[at], &old[i], likeness) < 0))
			at++;
		if (at < n_pairs && !compare_likeness(&pairs[at], &old[i], likeness) &&
		    (!needs_guid || port_of(&old[i])->guid[0]))
			pairs[at].before = old[i].before;
		else
			old[left++] = old[i];
	}
	return left;
}

size_t rt_pair_ports(struct rt_pair *pairs, const struct rt_side *before,
		     const struct rt_side *after)
{
	struct rt_pair *old = pairs + after->count;
	size_t n_old = before->count;

	for (size_t i = 0; i < after->count; i++)
		pairs[i] = (struct rt_pair){ NULL, after->ports[i] };
	for (size_t i = 0; i < before->count; i++)
		old[i] = (struct rt_pair){ before->ports[i], NULL };
	for (int likeness = 0; n_old && likeness < LIKENESSES; likeness++)
		n_old = match(pairs, after->count, old, n_old, (enum likeness)likeness);
	qsort(pairs, after->count + n_old, sizeof(*pairs), compare_names);
	return after->count + n_old;
}
