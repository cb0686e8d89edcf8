#include "config.h"
#include "tests/unit/check.h"

#if RT_HAVE_BPF
#include <bpf/btf.h>

#include "libcore/trace/layout.h"

static void add_function(struct btf *btf, const char *name, const char *first_argument)
{
	int pointer =
		btf__add_ptr(btf, btf__add_const(btf, btf__add_struct(btf, first_argument, 0)));
	int prototype = btf__add_func_proto(btf, 0);

	CHECK(!btf__add_func_param(btf, "first", pointer));
	CHECK(btf__add_func(btf, name, BTF_FUNC_GLOBAL, prototype) > 0);
}

TEST(a_function_with_another_first_argument_is_not_probed)
{
	struct rt_layout layout = { .vmlinux = btf__new_empty() };

	add_function(layout.vmlinux, "create", "ib_device");
	layout.modules[RT_MODULE_CORE].btf = btf__new_empty_split(layout.vmlinux);
	add_function(layout.modules[RT_MODULE_CORE].btf, "create", "ib_pd");
	CHECK(rt_layout_other_argument(&layout, RT_MODULE_CORE, "create", "ib_device"));
	CHECK(!rt_layout_other_argument(&layout, RT_MODULE_CORE, "create", "ib_pd"));
	CHECK(!rt_layout_other_argument(&layout, RT_MODULE_CORE, "absent", "ib_pd"));
	CHECK(!rt_layout_other_argument(&layout, RT_MODULE_CM, "create", "ib_device"));
	rt_layout_free_btf(&layout);
}
#endif
