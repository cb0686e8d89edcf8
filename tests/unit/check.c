/*
 * Runs each test in a process of its own, and prints TAP. An argument picks the tests that have it
 * in their names, and --threads picks each THREAD_TEST().
 */
#include "tests/unit/check.h"

#include <ftw.h>
#include <sys/wait.h>
#include <unistd.h>

#define SKIPPED 77

static struct {
	const char *name;
	void (*run)(void);
	bool threads;
} tests[512];
static size_t n_tests;
static uint64_t seed = 1;
static char folder[64];

void check_register(const char *name, void (*run)(void), bool threads)
{
	tests[n_tests].name = name;
	tests[n_tests].threads = threads;
	tests[n_tests++].run = run;
}

_Noreturn void check_failed(const char *file, int line, const char *what)
{
	fprintf(stderr, "# %s:%d: %s\n", file, line, what);
	_exit(1);
}

_Noreturn void check_skip(const char *why)
{
	fprintf(stderr, "# %s\n", why);
	_exit(SKIPPED);
}

/* SplitMix64 */
uint64_t check_random(void)
{
	uint64_t z = seed += UINT64_C(0x9e3779b97f4a7c15);

	z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
	return z ^ z >> 31;
}

const char *check_folder(void)
{
	return folder;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *where)
{
	(void)st, (void)type, (void)where;
	return remove(path);
}

static int run(void (*test)(void))
{
	int status = -1;
	pid_t child;

	CHECK(mkdtemp(strcpy(folder, "/tmp/rdmatop-test-XXXXXX")));
	fflush(stdout);
	child = fork();
	if (!child) {
		alarm(120);
		test();
		exit(0);
	}
	waitpid(child, &status, 0);
	nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static bool is_picked(size_t test, const char *argument)
{
	if (strcmp(argument, "--threads") == 0)
		return tests[test].threads;
	return strstr(tests[test].name, argument);
}

int main(int argc, char **argv)
{
	const char *chosen_seed = getenv("SEED");
	int ran = 0, failed = 0;

	if (chosen_seed)
		seed = strtoull(chosen_seed, NULL, 0);
	for (size_t i = 0; i < n_tests; i++) {
		int status;

		if (argc > 1 && !is_picked(i, argv[1]))
			continue;
		status = run(tests[i].run);
		failed += status && status != SKIPPED;
		printf("%sok %d %s%s\n", status && status != SKIPPED ? "not " : "", ++ran,
		       tests[i].name, status == SKIPPED ? " # skip (see above)" : "");
	}
	printf("1..%d\n", ran);
	return failed || !ran;
}
