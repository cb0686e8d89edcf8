/*
 * The shim's access to the dynamic loader. The shim replaces dlsym(), so it finds the C library's
 * own dlsym() by reading symbol tables. It finds dlopen() and the rest in the same way, since
 * before glibc 2.34 they are in libdl, which a program may load late or never.
 */
#pragma once

#include <dlfcn.h>

#include "libcore/util/base.h"

typedef void *dlsym_fn(void *handle, const char *name);
typedef void *dlvsym_fn(void *handle, const char *name, const char *version);

/* The definitions that the shim's own hide. */
dlsym_fn *next_dlsym(void);
/* On musl, which has no dlvsym(), the function returned ignores the version. */
dlvsym_fn *next_dlvsym(void);
void clear_dlerror(void);

/* The path of the library that holds `address`, or NULL. */
const char *library_path(const void *address);
/* dlsym() in the library that holds `address`. That library is never unloaded afterwards. */
void *symbol_in_library(const void *address, const char *name);
/* Stores an address inside each loaded library that defines `name`, and returns their number. */
size_t libraries_defining(const char *name, const void **addresses, size_t max);

bool running_on_glibc(void);

/* A sanitizer calls dlsym() before its own strcmp() works, so the shim's dlsym() uses this. */
static inline bool same_name(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return *a == *b;
}
