/* A test is a function in any file here. Those with "thread" in the name also run under TSan. */
#pragma once

#include <stdio.h>

#include "libcore/util/base.h"

void check_register(const char *name, void (*run)(void));
_Noreturn void check_failed(const char *file, int line, const char *what);
/* Ends the test as skipped. */
_Noreturn void check_skip(const char *why);
/* The same sequence in every run of a test, unless SEED says otherwise. */
uint64_t check_random(void);
/* An empty folder that is removed after the test. */
const char *check_folder(void);

#define TEST(name)                                                     \
	static void name(void);                                        \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		check_register(#name, name);                           \
	}                                                              \
	static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
#define CHECK_TEXT(a, b) CHECK(strcmp(a, b) == 0 || !fprintf(stderr, "# '%s' is not '%s'\n", a, b))
