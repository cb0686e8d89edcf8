/* Writes through a libibverbs that it opens itself: `verbs_loaded dlsym|dlvsym|deepbind|beside
 * [FILE]`. */
#include <dlfcn.h>

#include "tests/programs/verbs.h"

static bool beside;

static void *find(void *library, const char *name, bool versioned)
{
	void *found = versioned ? dlvsym(library, name,
					 strstr(name, "iova2") ? "IBVERBS_1.8" : "IBVERBS_1.1") :
				  dlsym(library, name);

	MUST(found && !dlerror());
	found = beside && dlsym(RTLD_DEFAULT, name) ? dlsym(RTLD_DEFAULT, name) : found;
	dlerror();
	return found;
}

int main(int argc, char **argv)
{
	static struct rig rig;
	void *library;

	/* There must be no verbs yet, and RTLD_NEXT must mean after this program. */
	MUST(argc >= 2 && !dlsym(RTLD_DEFAULT, "ibv_open_device") && dlerror());
	MUST(dlsym(RTLD_NEXT, "dlsym") == (void *)dlsym);
	/* As in a plugin that is linked to FILE, in a process that has the usual copy too. */
	beside = strcmp(argv[1], "beside") == 0;
	MUST(!beside || dlopen("libibverbs.so.1", RTLD_NOW));
	library = dlopen(argc > 2 ? argv[2] : "libibverbs.so.1",
			 RTLD_NOW | (strcmp(argv[1], "deepbind") ? 0 : RTLD_DEEPBIND));
	MUST(library);
#define FIND(name) \
	rig.name = (__typeof__(rig.name))find(library, "ibv_" #name, strcmp(argv[1], "dlsym") != 0);
	VERBS(FIND)
	rig_start(&rig);
	rig_write(&rig);
	return 0;
}
