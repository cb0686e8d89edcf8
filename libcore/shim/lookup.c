/*
 * Programs that dlopen() libibverbs look their verbs up in its handle, which passes a preloaded
 * library by. So we stand in for dlsym() and dlvsym() too.
 */
#include "libcore/shim/shim.h"

#include <dlfcn.h>
#include <link.h>

#define MOST_PROVIDERS 16

typedef void *dlsym_fn(void *handle, const char *name);
typedef void *dlvsym_fn(void *handle, const char *name, const char *version);

static const struct {
	const char *name;
	void *ours; /* bound within this library, by -Bsymbolic-functions */
} wrapped[WRAPPED] = {
	{ "ibv_open_device", (void *)ibv_open_device },
	{ "ibv_close_device", (void *)ibv_close_device },
	{ "ibv_create_qp", (void *)ibv_create_qp },
	{ "ibv_modify_qp", (void *)ibv_modify_qp },
	{ "ibv_qp_to_qp_ex", (void *)ibv_qp_to_qp_ex },
	{ "ibv_destroy_qp", (void *)ibv_destroy_qp },
	{ "ibv_destroy_cq", (void *)ibv_destroy_cq },
};

/* A sanitizer calls dlsym() before its own strcmp() works, so we must not call that. */
static bool same(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return *a == *b;
}

static const void *dynamic_table(const struct link_map *map, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag ==
		    tag) /* the loader has relocated most objects' entries, but not all */
			return (const void *)(entry->d_un.d_ptr +
					      (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
	return NULL;
}

static void *defined_in(const struct link_map *map, const char *name)
{
	const uint32_t *table = dynamic_table(map, DT_GNU_HASH), *buckets, *chains;
	const ElfW(Sym) *symbols = dynamic_table(map, DT_SYMTAB);
	const char *names = dynamic_table(map, DT_STRTAB);
	uint32_t hash = 5381;

	if (!table || !symbols || !names || !table[0])
		return NULL;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;
	buckets = table + 4 + table[2] * sizeof(ElfW(Addr)) / sizeof(*table);
	chains = buckets + table[0] - table[1];
	for (uint32_t at = buckets[hash % table[0]]; at; at = chains[at] & 1 ? 0 : at + 1)
		if (symbols[at].st_shndx != SHN_UNDEF && same(names + symbols[at].st_name, name))
			return (void *)(map->l_addr + symbols[at].st_value);
	return NULL;
}

/* What dlsym(RTLD_NEXT) would give, which for dlsym itself we cannot ask. */
static __attribute__((noinline)) void *next_definition(void *_Atomic *cache, const char *name)
{
	const struct link_map *map = _r_debug.r_map;
	void *found = *cache;

	while (!found && map && map->l_ld != _DYNAMIC)
		map = map->l_next;
	while (!found && map && (map = map->l_next))
		found = defined_in(map, name);
	*cache = found;
	return found;
}

static dlsym_fn *next_dlsym(void)
{
	static void *_Atomic cache;

	return (dlsym_fn *)next_definition(&cache, "dlsym");
}

/* The handle stays open, so that the library cannot be unloaded from under its cached addresses. */
static void *in_libibverbs(enum wrapped verb)
{
	static void *_Atomic library;

	if (!library)
		library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	/* A Python wheel may bring its own copy, under another name. */
	for (const struct link_map *map = _r_debug.r_map; !library && map; map = map->l_next)
		if (defined_in(map, "ibv_get_device_list") && defined_in(map, "ibv_open_device") &&
		    map->l_name[0])
			library = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
	return library ? next_dlsym()(library, wrapped[verb].name) : NULL;
}

/* In the libibverbs that `address` is in, or that its library needs. The handle stays open. */
static void *in_library_of(const void *address, enum wrapped verb)
{
	Dl_info info;
	void *library = address && dladdr(address, &info) ?
				dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) :
				NULL;
	void *found = library ? next_dlsym()(library, wrapped[verb].name) : NULL;

	return found == wrapped[verb].ours ? NULL : found;
}

static bool is_libibverbs(const void *address)
{
	Dl_info info;

	return dladdr(address, &info) && strstr(info.dli_fname, "libibverbs");
}

/* Another preloaded library comes first; another copy of libibverbs must not get the call. */
static void *look_up(const void *provider, enum wrapped verb)
{
	void *own = in_library_of(provider, verb), *any = own ? own : in_libibverbs(verb);
	void *next = next_dlsym()(RTLD_NEXT, wrapped[verb].name);

	dlerror();
	return !next || (own && is_libibverbs(next)) ? any : next;
}

void *real_verb(const struct ibv_device *device, enum wrapped verb)
{
	static struct {
		const void *_Atomic provider;
		void *_Atomic verbs[WRAPPED];
	} cache[MOST_PROVIDERS];
	/* In rdma-core a device is followed by the address of its provider's operations. */
	const void *provider = device ? *(const void *const *)(device + 1) : NULL;

	for (size_t i = 0; provider && i < MOST_PROVIDERS; i++) {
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

static int wrapped_as(const void *handle, const char *name)
{
	for (int verb = 0; handle != RTLD_NEXT && verb < WRAPPED; verb++)
		if (same(name, wrapped[verb].name))
			return verb;
	return -1;
}

static __attribute__((noinline)) void *substitute(enum wrapped verb, void *found)
{
	/* Without libibverbs, a program that asks whether it has verbs must still be told no. */
	if (found == wrapped[verb].ours && !real_verb(NULL, verb)) {
		next_dlsym()(RTLD_NEXT, wrapped[verb].name); /* for dlerror() */
		return NULL;
	}
	return found && found == in_libibverbs(verb) ? wrapped[verb].ours : found;
}

/* The loader finds RTLD_NEXT from the return address, so other names must go on by a tail call. */
EXPORTED void *dlsym(void *handle, const char *name)
{
	int verb = wrapped_as(handle, name);
	dlsym_fn *next = next_dlsym();

	if (verb < 0)
		return next(handle, name);
	return substitute(verb, next(handle, name));
}

EXPORTED void *dlvsym(void *handle, const char *name, const char *version)
{
	static void *_Atomic cache;
	dlvsym_fn *next = (dlvsym_fn *)next_definition(&cache, "dlvsym");
	int verb = wrapped_as(handle, name);

	if (verb < 0)
		return next(handle, name, version);
	return substitute(verb, next(handle, name, version));
}
