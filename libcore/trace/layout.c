#include "libcore/trace/layout.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "libcore/device/sysfs.h"

#define MAX_ANONYMOUS_DEPTH 4

#define MEMBER_ROW(name, module, structure, path, max_size) \
	{ #structure, path, RT_MODULE_##module, max_size },

static const struct member {
	const char *structure, *path;
	enum rt_module_id module;
	uint32_t max_size;
} members[] = { TRACE_MEMBERS(MEMBER_ROW) };

static ino_t module_inode(const char *name)
{
	char path[64];
	struct stat st;

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	return stat(path, &st) ? 0 : st.st_ino;
}

bool rt_module_is_new(const struct rt_module *module)
{
	ino_t inode = module_inode(module->name);

	return inode && inode != module->inode;
}

static void load_module(struct rt_module *module, const char *name, struct btf *vmlinux)
{
	char path[64], taint[32];

	*module = (struct rt_module){ name, module_inode(name), .has_types = true };
	snprintf(path, sizeof(path), "/sys/module/%s/taint", name);
	rt_read_text(AT_FDCWD, path, taint, sizeof(taint));
	module->out_of_tree = strchr(taint, 'O');
	module->btf = btf__load_module_btf(name, vmlinux);
}

static const struct btf *btf_of(const struct rt_layout *layout, enum rt_module_id id)
{
	const struct rt_module *module = &layout->modules[id];

	if (module->btf)
		return module->btf;
	return module->out_of_tree ? NULL : layout->vmlinux;
}

/*
 * A module's BTF continues that of vmlinux, and repeats a type only if its own differs. So the
 * search goes backwards.
 */
static const struct btf_type *find_type(const struct btf *btf, const char *name, uint16_t kind)
{
	for (uint32_t id = btf ? btf__type_cnt(btf) : 1; --id;) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *found =
			btf_kind(type) == kind ? btf__name_by_offset(btf, type->name_off) : NULL;

		if (found && strcmp(found, name) == 0)
			return type;
	}
	return NULL;
}

/* Looks through typedefs and qualifiers. What cannot be resolved is void. */
static const struct btf_type *plain_type(const struct btf *btf, uint32_t id)
{
	int plain = btf__resolve_type(btf, id);

	return btf__type_by_id(btf, plain < 0 ? 0 : (uint32_t)plain);
}

/* Returns the member's type and adds to `offset`, or returns 0. A bit field is not found. */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static uint32_t find_member(const struct btf *btf, const struct btf_type *type, const char *name,
			    uint32_t *offset, int depth)
{
	for (uint32_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *found = btf__name_by_offset(btf, member->name_off);
		uint32_t id = 0;

		if (!member->name_off && depth < MAX_ANONYMOUS_DEPTH)
			id = find_member(btf, plain_type(btf, member->type), name, offset,
					 depth + 1);
		else if (found && strcmp(found, name) == 0 && !btf_member_bitfield_size(type, i))
			id = member->type;
		if (id) {
			*offset += btf_member_bit_offset(type, i) / 8;
			return id;
		}
	}
	return 0;
}

static bool find_place(const struct btf *btf, const struct btf_type *type,
		       const struct member *member, struct trace_place *place)
{
	char path[64], *rest = path;
	uint32_t offset = 0, id = 0;
	int64_t size;

	RT_COPY(path, member->path);
	while (rest) {
		id = find_member(btf, type, strsep(&rest, "."), &offset, 0);
		if (!id)
			return false;
		type = plain_type(btf, id);
	}
	size = btf__resolve_size(btf, id);
	if (size <= 0 || size > member->max_size)
		return false;
	*place = (struct trace_place){ offset, (uint32_t)size };
	return true;
}

int rt_layout_load(struct rt_layout *layout)
{
	static const char *const names[RT_MODULES] = { "ib_core", "ib_uverbs", "rdma_cm" };
	const struct btf_type *type = NULL;

	*layout = (struct rt_layout){ .vmlinux = btf__load_vmlinux_btf() };
	if (!layout->vmlinux)
		return rt_errno();
	for (size_t id = 0; id < RT_MODULES; id++)
		load_module(&layout->modules[id], names[id], layout->vmlinux);
	for (size_t i = 0; i < RT_COUNT(members); i++) {
		const struct member *member = &members[i];
		const struct btf *btf = btf_of(layout, member->module);

		if (!i || strcmp(member->structure, member[-1].structure) != 0)
			type = find_type(btf, member->structure, BTF_KIND_STRUCT);
		if (!type || !find_place(btf, type, member, &layout->places[i]))
			layout->modules[member->module].has_types = false;
	}
	return 0;
}

void rt_layout_free_btf(struct rt_layout *layout)
{
	for (size_t id = 0; id < RT_MODULES; id++) {
		btf__free(layout->modules[id].btf);
		layout->modules[id].btf = NULL;
	}
	btf__free(layout->vmlinux);
	layout->vmlinux = NULL;
}

bool rt_layout_other_argument(const struct rt_layout *layout, enum rt_module_id id,
			      const char *function, const char *structure)
{
	const struct btf *btf = btf_of(layout, id);
	const struct btf_type *type = find_type(btf, function, BTF_KIND_FUNC);
	const char *name;

	type = type ? btf__type_by_id(btf, type->type) : NULL;
	if (!type || !btf_is_func_proto(type))
		return false;
	if (!btf_vlen(type))
		return true;
	type = plain_type(btf, btf_params(type)->type);
	if (!btf_is_ptr(type))
		return true;
	name = btf__name_by_offset(btf, plain_type(btf, type->type)->name_off);
	return !name || strcmp(name, structure) != 0;
}
