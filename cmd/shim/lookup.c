/*
 * Programs that dlopen() libibverbs look their verbs up in its handle, which passes a preloaded
 * library by. So we stand in for dlsym() and dlvsym() too.
 */
#include "cmd/shim/shim.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <link.h>

#define MAX_PROVIDERS 16

typedef void *dlsym_fn(void *handle, const char *name);
typedef void *dlvsym_fn(void *handle, const char *name, const char *version);
typedef int visit_fn(struct dl_phdr_info *info, size_t size, void *context);
typedef int iterate_fn(visit_fn *visit, void *context);

/* A loaded program or library. */
struct object {
	ElfW(Addr) base;
	const ElfW(Dyn) * dynamic;
};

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

static const void *dynamic_table(struct object object, ElfW(Sxword) tag)
{
	const ElfW(Dyn) *entry = object.dynamic;

	while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag)
		entry++;
	if (!entry || entry->d_tag == DT_NULL)
		return NULL;
	/* The loader has relocated most objects' entries, but not all. */
	return (const void *)(entry->d_un.d_ptr +
			      (entry->d_un.d_ptr < object.base ? object.base : 0));
}

static void *defined_in(struct object object, const char *name)
{
	const uint32_t *table = dynamic_table(object, DT_GNU_HASH), *buckets, *chains;
	const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
	const char *names = dynamic_table(object, DT_STRTAB);
	uint32_t hash = 5381;

	if (!table || !symbols || !names || !table[0])
		return NULL;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;
	buckets = table + 4 + table[2] * sizeof(ElfW(Addr)) / sizeof(*table);
	chains = buckets + table[0] - table[1];
	for (uint32_t at = buckets[hash % table[0]]; at; at = chains[at] & 1 ? 0 : at + 1)
		if (symbols[at].st_shndx != SHN_UNDEF && same(names + symbols[at].st_name, name))
			return (void *)(object.base + symbols[at].st_value);
	return NULL;
}

static struct object object_of(const struct dl_phdr_info *info)
{
	struct object object = { .base = info->dlpi_addr };

	for (size_t i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
			object.dynamic = (const void *)(object.base + info->dlpi_phdr[i].p_vaddr);
	return object;
}

/*
 * dl_iterate_phdr(), which holds the loader's lock, so that no dlclose() frees what `visit` reads.
 * A sanitizer replaces it with one that crashes until the sanitizer's own dlsym() calls are done.
 * So we take it straight from libc, which is where libc's version string lies.
 */
static void visit_objects(visit_fn *visit, void *context)
{
	static void *_Atomic iterate;
	struct link_map *libc;
	Dl_info info;

	if (!iterate && dladdr1(gnu_get_libc_version(), &info, (void **)&libc, RTLD_DL_LINKMAP))
		iterate =
			defined_in((struct object){ libc->l_addr, libc->l_ld }, "dl_iterate_phdr");
	(iterate ? (iterate_fn *)iterate : dl_iterate_phdr)(visit, context);
}

struct search {
	const char *name;
	bool past_shim;
	void *found;
};

static int search_past_shim(struct dl_phdr_info *info, size_t size, void *context)
{
	struct search *search = context;
	struct object object = object_of(info);

	(void)size;
	if (search->past_shim)
		search->found = defined_in(object, search->name);
	search->past_shim |= object.dynamic == _DYNAMIC;
	return search->found != NULL;
}

/* What dlsym(RTLD_NEXT) would give, which for dlsym itself we cannot ask. */
static __attribute__((noinline)) void *next_definition(void *_Atomic *cache, const char *name)
{
	struct search search = { .name = name, .found = *cache };

	if (!search.found) {
		visit_objects(search_past_shim, &search);
		*cache = search.found;
	}
	return search.found;
}

static dlsym_fn *next_dlsym(void)
{
	static void *_Atomic cache;

	return (dlsym_fn *)next_definition(&cache, "dlsym");
}

static dlvsym_fn *next_dlvsym(void)
{
	static void *_Atomic cache;

	return (dlvsym_fn *)next_definition(&cache, "dlvsym");
}

/* Now, since a child that is forked while another thread holds the loader's lock never gets it. */
static __attribute__((constructor)) void find_next_definitions(void)
{
	next_dlsym();
	next_dlvsym();
}

/* The path is copied, since dlopen() in here could deadlock with another thread's. */
static int copy_path_of_libibverbs(struct dl_phdr_info *info, size_t size, void *path)
{
	struct object object = object_of(info);

	(void)size;
	if (!info->dlpi_name[0] || !defined_in(object, "ibv_get_device_list") ||
	    !defined_in(object, "ibv_open_device"))
		return 0;
	rt_copy(path, PATH_MAX, info->dlpi_name);
	return 1;
}

/* A Python wheel may bring its own copy, under another name. */
static __attribute__((noinline)) void *open_renamed_libibverbs(void)
{
	char path[PATH_MAX] = "";

	visit_objects(copy_path_of_libibverbs, path);
	return *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* The handle stays open, so that the library cannot be unloaded from under its cached addresses. */
static void *in_libibverbs(enum wrapped verb)
{
	static void *_Atomic library;

	if (!library)
		library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	if (!library)
		library = open_renamed_libibverbs();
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
	} cache[MAX_PROVIDERS];
	/* In rdma-core a device is followed by the address of its provider's operations. */
	const void *provider = device ? *(const void *const *)(device + 1) : NULL;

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
	dlvsym_fn *next = next_dlvsym();
	int verb = wrapped_as(handle, name);

	if (verb < 0)
		return next(handle, name, version);
	return substitute(verb, next(handle, name, version));
}
