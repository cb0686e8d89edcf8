/* Asks for a verb over and over, while other threads load and unload the libraries named. */
#include <dlfcn.h>
#include <pthread.h>

#include "libcore/util/base.h"

static void *load_and_unload(void *name)
{
	for (;;) {
		void *library = dlopen(name, RTLD_LAZY);

		if (!library)
			exit(2);
		dlclose(library);
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 1; i < argc; i++)
		pthread_create(&thread, NULL, load_and_unload, argv[i]);
	for (uint64_t end = rt_now() + 2 * RT_SEC; rt_now() < end;)
		if (dlsym(RTLD_DEFAULT, "ibv_open_device"))
			_Exit(1);
	_Exit(0);
}
