#include "cmd/shim/loader.h"

#include <gnu/libc-version.h>
#include <link.h>

/* musl has neither. */
#pragma weak dladdr1
#pragma weak gnu_get_libc_version

typedef int visit_fn(struct dl_phdr_info *info, size_t size, void *context);
typedef int iterate_fn(visit_fn *visit, void *context);

/* A loaded program or library. */
struct object {
	ElfW(Addr) base;
	const ElfW(Dyn) * dynamic;
};

struct search {
	const char *name;
	bool skipping; /* true until the search has passed the shim */
	const void **addresses;
	size_t count, max;
};

enum loader_function {
	DLSYM,
	DLVSYM,
	DLOPEN,
	DLADDR,
	DLERROR,
	LOADER_FUNCTIONS
};

static const void *dynamic_table(struct object object, ElfW(Sxword) tag)
{
	const ElfW(Dyn) *entry = object.dynamic;

	while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag)
		entry++;
	if (!entry || entry->d_tag == DT_NULL)
		return NULL;
	/* glibc relocates these entries in most objects, and musl in none. */
	return (const void *)(entry->d_un.d_ptr +
			      (entry->d_un.d_ptr < object.base ? object.base : 0));
}

static void *symbol_if_named(struct object object, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
	const char *names = dynamic_table(object, DT_STRTAB);

	if (!symbols || !names || symbols[index].st_shndx == SHN_UNDEF ||
	    !same_name(names + symbols[index].st_name, name))
		return NULL;
	return (void *)(object.base + symbols[index].st_value);
}

static void *find_by_gnu_hash(struct object object, const uint32_t *table, const char *name)
{
	uint32_t n_buckets = table[0], first_symbol = table[1], bloom_words = table[2], hash = 5381;
	const uint32_t *buckets = table + 4 + bloom_words * sizeof(ElfW(Addr)) / sizeof(*table);
	const uint32_t *chains = buckets + n_buckets - first_symbol;
	void *found = NULL;

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;
	/* The lowest bit marks the end of a chain. */
	for (uint32_t at = n_buckets ? buckets[hash % n_buckets] : 0; at && !found;
	     at = chains[at] & 1 ? 0 : at + 1)
		found = symbol_if_named(object, at, name);
	return found;
}

static void *defined_in(struct object object, const char *name)
{
	const uint32_t *gnu_hash = dynamic_table(object, DT_GNU_HASH);
	const Elf_Symndx *old_hash = dynamic_table(object, DT_HASH);
	void *found = NULL;

	if (gnu_hash)
		return find_by_gnu_hash(object, gnu_hash, name);
	/* The second word of the older hash table is the number of symbols. */
	for (uint32_t at = 0; old_hash && at < old_hash[1] && !found; at++)
		found = symbol_if_named(object, at, name);
	return found;
}

static int search_object(struct dl_phdr_info *info, size_t size, void *context)
{
	struct object object = { .base = info->dlpi_addr };
	struct search *search = context;
	const void *found;

	(void)size;
	for (size_t i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
			object.dynamic = (const void *)(object.base + info->dlpi_phdr[i].p_vaddr);
	found = search->skipping ? NULL : defined_in(object, search->name);
	if (found)
		search->addresses[search->count++] = found;
	if (object.dynamic == _DYNAMIC)
		search->skipping = false;
	return search->count == search->max;
}

/*
 * dl_iterate_phdr() holds the loader's lock, so no dlclose() frees what search_object() reads.
 * A sanitizer replaces it with a version that crashes until the sanitizer's own dlsym() calls are
 * done. So take it straight from glibc, which is the object that holds glibc's version string.
 */
static void run_search(struct search *search)
{
	static void *_Atomic iterate;
	struct link_map *libc;
	Dl_info info;

	if (!iterate && dladdr1 && running_on_glibc() &&
	    dladdr1(gnu_get_libc_version(), &info, (void **)&libc, RTLD_DL_LINKMAP))
		iterate =
			defined_in((struct object){ libc->l_addr, libc->l_ld }, "dl_iterate_phdr");
	(iterate ? (iterate_fn *)iterate : dl_iterate_phdr)(search_object, search);
}

size_t libraries_defining(const char *name, const void **addresses, size_t max)
{
	struct search search = { .name = name, .addresses = addresses, .max = max };

	run_search(&search);
	return search.count;
}

/* What dlsym(RTLD_NEXT) would give, or NULL. */
static void *next_definition(enum loader_function function)
{
	static const char *const names[] = { "dlsym", "dlvsym", "dlopen", "dladdr", "dlerror" };
	static const void *_Atomic cache[LOADER_FUNCTIONS];
	const void *found = cache[function];

	if (!found) {
		run_search(&(struct search){
			.name = names[function], .skipping = true, .addresses = &found, .max = 1 });
		cache[function] = found;
	}
	return (void *)found;
}

/* Search at start-up: a child forked while another thread holds the loader's lock cannot search. */
static __attribute__((constructor)) void find_next_definitions(void)
{
	for (enum loader_function function = 0; function < LOADER_FUNCTIONS; function++)
		next_definition(function);
}

static void *find_nothing(void *handle, const char *name)
{
	(void)handle, (void)name;
	return NULL;
}

dlsym_fn *next_dlsym(void)
{
	dlsym_fn *next = (dlsym_fn *)next_definition(DLSYM);

	return next ? next : find_nothing;
}

static void *ignore_version(void *handle, const char *name, const char *version)
{
	(void)version;
	return next_dlsym()(handle, name);
}

dlvsym_fn *next_dlvsym(void)
{
	dlvsym_fn *next = (dlvsym_fn *)next_definition(DLVSYM);

	return next ? next : ignore_version;
}

void clear_dlerror(void)
{
	__typeof__(dlerror) *next_dlerror = next_definition(DLERROR);

	if (next_dlerror)
		next_dlerror();
}

const char *library_path(const void *address)
{
	__typeof__(dladdr) *next_dladdr = next_definition(DLADDR);
	Dl_info info;

	return address && next_dladdr && next_dladdr(address, &info) ? info.dli_fname : NULL;
}

void *symbol_in_library(const void *address, const char *name)
{
	__typeof__(dlopen) *next_dlopen = next_definition(DLOPEN);
	const char *path = library_path(address);
	void *library = path && next_dlopen ? next_dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;

	return library ? next_dlsym()(library, name) : NULL;
}

bool running_on_glibc(void)
{
	return gnu_get_libc_version != NULL;
}
