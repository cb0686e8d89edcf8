/* A test is a TEST() in any file here. A THREAD_TEST() also runs under ThreadSanitizer. */
#pragma once

#include <stdio.h>

#include "libcore/util/base.h"

void check_register(const char *name, void (*run)(void), bool threads);
_Noreturn void check_failed(const char *file, int line, const char *what);
/* Ends the test as skipped. */
_Noreturn void check_skip(const char *why);
/* The same sequence in every run of a test, unless SEED says otherwise. */
uint64_t check_random(void);
/* An empty folder that is removed after the test. */
const char *check_folder(void);

#define TEST(name) DEFINE_TEST(name, false)
#define THREAD_TEST(name) DEFINE_TEST(name, true)
#define DEFINE_TEST(name, threads)                                     \
	static void name(void);                                        \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		check_register(#name, name, threads);                  \
	}                                                              \
	static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
#define CHECK_TEXT(a, b) CHECK(strcmp(a, b) == 0 || !fprintf(stderr, "# '%s' is not '%s'\n", a, b))
