/*
 * Treats the capture library as real programs do: `capture_host LIBRARY MODE [FILE]`. It prints
 * what it saw as one JSON object.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rdmatop.h>

#include "libcore/util/base.h"

#define CALL(name) ((__typeof__(rdmatop_##name) *)dlsym(library, "rdmatop_" #name))
#define INTERVAL_US 10000
#define FORKS 50

static void *library;
static const char *file;
static _Atomic int clock_step_s;
static _Atomic bool done;

struct times {
	uint64_t count, distinct, last_ns, longest_gap_ns;
};

/* Stands in for libc's, so that a test can step the wall clock of this process alone. */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = (int)syscall(SYS_clock_gettime, clock, now);

	if (clock == CLOCK_REALTIME)
		now->tv_sec += clock_step_s;
	return result;
}

static void note_time(void *context, uint64_t ts_ns, const char *device, uint32_t port,
		      const char *metric, double value)
{
	struct times *times = context;

	(void)device, (void)port, (void)value;
	if (strcmp(metric, "tx_gbps") != 0)
		return;
	if (times->count++ && ts_ns > times->last_ns)
		times->longest_gap_ns = MAX(times->longest_gap_ns, ts_ns - times->last_ns);
	times->distinct += ts_ns > times->last_ns;
	times->last_ns = MAX(times->last_ns, ts_ns);
}

static void finish(rdmatop_capture *capture)
{
	struct times times = { 0 };
	uint64_t start = rt_now();
	const char *error;

	CALL(capture_for_each)(capture, note_time, &times);
	error = CALL(capture_error)(capture);
	printf("{\"rates\":%llu,\"distinct\":%llu,\"longest_gap_s\":%f,\"error\":\"%s\",",
	       (unsigned long long)times.count, (unsigned long long)times.distinct,
	       (double)times.longest_gap_ns / 1e9, error ? error : "");
	CALL(capture_free)(capture);
	printf("\"ending_s\":%f}\n", (double)(rt_now() - start) / 1e9);
}

static void unload(rdmatop_capture *capture)
{
	(void)capture;
	dlclose(library);
	usleep(200000);
	puts("{}");
}

static void step_clock(rdmatop_capture *capture, int seconds)
{
	usleep(200000);
	clock_step_s = seconds;
	usleep(500000);
	finish(capture);
}

static void step_back(rdmatop_capture *capture)
{
	step_clock(capture, -100);
}

static void step_forward(rdmatop_capture *capture)
{
	step_clock(capture, 100);
}

/* Keeps the capture's locks busy, so that some children are forked while one is held. */
static void *drain_on(void *capture)
{
	__typeof__(rdmatop_capture_drain) *drain = CALL(capture_drain);
	struct times times = { 0 };

	while (!done)
		drain(capture, note_time, &times);
	return NULL;
}

static _Noreturn void use_in_child(rdmatop_capture *capture, int round)
{
	struct times times = { 0 };

	alarm(10);
	if (round == 0)
		exit(0);
	CALL(capture_drain)(capture, note_time, &times);
	CALL(capture_stop)(capture);
	CALL(capture_for_each)(capture, note_time, &times);
	if (times.count || !CALL(capture_error)(capture))
		exit(1);
	CALL(capture_free)(capture);
	capture = CALL(capture_start)(INTERVAL_US, NULL);
	CALL(capture_free)(capture);
	exit(!capture);
}

static void forks(rdmatop_capture *capture)
{
	pthread_t thread;
	int status = 0;

	pthread_create(&thread, NULL, drain_on, capture);
	for (int round = 0; round < FORKS && !status; round++) {
		if (fork() == 0)
			use_in_child(capture, round);
		wait(&status);
	}
	done = true;
	pthread_join(thread, NULL);
	if (status)
		exit(1);
	usleep(200000);
	finish(capture);
}

/* A FIFO without a writer holds whoever opens it, as a stuck device holds a read. */
static void get_stuck(rdmatop_capture *capture)
{
	char fifo[4096];

	usleep(200000);
	snprintf(fifo, sizeof(fifo), "%s.new", file);
	if (mkfifo(fifo, 0600) || rename(fifo, file))
		exit(1);
	usleep(1500000); /* past the next search for new ports */
	finish(capture);
}

static void drain_own(void *capture, uint64_t ts_ns, const char *device, uint32_t port,
		      const char *metric, double value)
{
	(void)ts_ns, (void)device, (void)port, (void)metric, (void)value;
	if (CALL(capture_drain)(capture, note_time, &(struct times){ 0 }))
		exit(1);
}

static void drain_in_callback(rdmatop_capture *capture)
{
	usleep(200000);
	CALL(capture_for_each)(capture, drain_own, capture);
	finish(capture);
}

static void until_input_ends(rdmatop_capture *capture)
{
	fputs("started\n", stderr);
	while (getchar() != EOF)
		continue;
	finish(capture);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(rdmatop_capture *capture);
	} modes[] = { { "unload", unload },
		      { "step-back", step_back },
		      { "step-forward", step_forward },
		      { "forks", forks },
		      { "get-stuck", get_stuck },
		      { "drain-in-callback", drain_in_callback },
		      { "until-input-ends", until_input_ends } };
	rdmatop_capture *capture;

	library = argc > 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
	if (!library)
		return 2;
	file = argv[3];
	capture = CALL(capture_start)(INTERVAL_US, NULL);
	if (!capture) {
		printf("{\"error\":\"%s\"}\n", CALL(last_error)());
		return 0;
	}
	for (size_t i = 0; i < RT_COUNT(modes); i++) {
		if (strcmp(argv[2], modes[i].name) == 0) {
			modes[i].run(capture);
			return 0;
		}
	}
	return 2;
}
