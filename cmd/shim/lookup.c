/*
 * Finds the real function behind each wrapped verb. A process may hold several copies of
 * libibverbs, since a Python wheel can bring its own under another name. Each call must reach the
 * copy that made the call's objects.
 */
#include "cmd/shim/shim.h"

#define MAX_PROVIDERS 16
#define MAX_COPIES 8

/* An address inside each loaded copy of libibverbs. */
struct copies {
	const void *addresses[MAX_COPIES];
	size_t count;
};

static const struct {
	const char *name;
	void *ours; /* bound within the shim, by -Bsymbolic-functions */
} wrapped[WRAPPED] = {
	[OPEN_DEVICE] = { "ibv_open_device", (void *)ibv_open_device },
	[CLOSE_DEVICE] = { "ibv_close_device", (void *)ibv_close_device },
	[CREATE_CQ] = { "ibv_create_cq", (void *)ibv_create_cq },
	[CREATE_QP] = { "ibv_create_qp", (void *)ibv_create_qp },
	[MODIFY_QP] = { "ibv_modify_qp", (void *)ibv_modify_qp },
	[QP_TO_QP_EX] = { "ibv_qp_to_qp_ex", (void *)ibv_qp_to_qp_ex },
	[DESTROY_QP] = { "ibv_destroy_qp", (void *)ibv_destroy_qp },
	[DESTROY_CQ] = { "ibv_destroy_cq", (void *)ibv_destroy_cq },
};

static struct copies find_copies(void)
{
	struct copies copies;

	copies.count = libraries_defining("ibv_get_device_list", copies.addresses, MAX_COPIES);
	return copies;
}

static bool lists_device(const void *copy, const struct ibv_device *device)
{
	__typeof__(ibv_get_device_list) *get_list = symbol_in_library(copy, "ibv_get_device_list");
	__typeof__(ibv_free_device_list) *free_list =
		symbol_in_library(copy, "ibv_free_device_list");
	struct ibv_device **list = get_list && free_list ? get_list(NULL) : NULL;
	bool listed = false;

	for (size_t i = 0; list && list[i]; i++)
		listed |= list[i] == device;
	if (list)
		free_list(list);
	return listed;
}

/*
 * A device has no public field that leads to its library, but a library lists the same structures
 * each time that it is asked. The last copy is not asked, so a process with one copy sees no call.
 */
static const void *copy_of_device(const struct ibv_device *device)
{
	struct copies copies = find_copies();

	for (size_t i = 0; i < copies.count; i++)
		if (!device || i + 1 == copies.count || lists_device(copies.addresses[i], device))
			return copies.addresses[i];
	return NULL;
}

/* Looks in the library that holds `address`, and in the libraries that this library needs. */
static void *verb_in_library(const void *address, enum wrapped verb)
{
	void *found = symbol_in_library(address, wrapped[verb].name);

	return found == wrapped[verb].ours ? NULL : found;
}

static bool is_in_libibverbs(const void *address)
{
	const char *path = library_path(address);

	return path && strstr(path, "libibverbs");
}

/* Another preloaded tool gets the call first, but another copy of libibverbs must not get it. */
static void *look_up(const void *address, enum wrapped verb)
{
	void *own = verb_in_library(address, verb);
	void *next = next_dlsym()(RTLD_NEXT, wrapped[verb].name);

	if (own && (!next || is_in_libibverbs(next)))
		next = own;
	if (!next)
		next = verb_in_library(copy_of_device(NULL), verb);
	clear_dlerror();
	return next;
}

void *real_open_device(const struct ibv_device *device)
{
	return look_up(copy_of_device(device), OPEN_DEVICE);
}

void *real_verb(const struct ibv_context *context, enum wrapped verb)
{
	static struct {
		const void *_Atomic provider;
		void *_Atomic verbs[WRAPPED];
	} cache[MAX_PROVIDERS];
	/* The shim leaves post_recv alone, so that function lies in the context's provider. */
	const void *provider = (const void *)context->ops.post_recv;

	for (size_t i = 0; provider && i < MAX_PROVIDERS; i++) {
		const void *taken = cache[i].provider;

		if (!taken && atomic_compare_exchange_strong(&cache[i].provider, &taken, provider))
			taken = provider;
		if (taken != provider)
			continue;
		if (!cache[i].verbs[verb])
			cache[i].verbs[verb] = look_up(provider, verb);
		return cache[i].verbs[verb];
	}
	return look_up(provider, verb);
}

enum wrapped wrapped_verb(const char *name)
{
	enum wrapped verb = 0;

	while (verb < WRAPPED && !same_name(name, wrapped[verb].name))
		verb++;
	return verb;
}

void *substitute_verb(enum wrapped verb, void *found)
{
	struct copies copies;

	/* Without libibverbs, a program that asks whether it has verbs must still be told no. */
	if (found == wrapped[verb].ours && !look_up(NULL, verb)) {
		next_dlsym()(RTLD_NEXT, wrapped[verb].name); /* fails, and so sets dlerror() */
		return NULL;
	}
	if (!found || found == wrapped[verb].ours)
		return found;
	copies = find_copies();
	for (size_t i = 0; i < copies.count; i++)
		if (found == verb_in_library(copies.addresses[i], verb))
			found = wrapped[verb].ours;
	clear_dlerror();
	return found;
}
