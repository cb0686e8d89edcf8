#include "cmd/proc/preload.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "cmd/proc/child.h"
#include "config.h"

#define SHIM "librdmatop-shim.so"

struct series {
	uint64_t bytes, reported; /* the total so far, and the total at the last note */
	bool moving;
};

struct verbs_process {
	struct rt_qp_info info;
	struct series sent, read;
};

/* Without /proc, use the path that started us. It is still valid, as we never call chdir(). */
static bool find_program(char *program)
{
	const char *started_as = (const char *)getauxval(AT_EXECFN);

	return realpath("/proc/self/exe", program) || (started_as && realpath(started_as, program));
}

static bool shim_is_in(const char *folder, const char *subfolder, char *shim)
{
	char *path = xasprintf("%s/%s/" SHIM, folder, subfolder);
	bool found = realpath(path, shim);

	free(path);
	return found;
}

/* Looks relative to the program first, so that a moved tree uses its own shim. Returns a status. */
static int find_shim(char *shim)
{
	char program[PATH_MAX];
	const char *folder;

	if (!find_program(program))
		return fail_with(rt_errno(), "cannot find this program's folder, and so " SHIM
					     "; is /proc mounted?");
	folder = dirname(program);
	if (shim_is_in(folder, ".", shim) || shim_is_in(folder, RT_PKGLIBDIR_FROM_BINDIR, shim) ||
	    shim_is_in(RT_PKGLIBDIR, ".", shim))
		return EXIT_OK;
	return fail("cannot find " SHIM " in %s, in %s from there, or in %s", folder,
		    RT_PKGLIBDIR_FROM_BINDIR, RT_PKGLIBDIR);
}

static void add_to_variable(const char *name, const char *value)
{
	const char *old = getenv(name);
	char *joined = xasprintf("%s%s%s", old ? old : "", old && *old ? ":" : "", value);

	setenv(name, joined, 1);
	free(joined);
}

int preload_open(struct preload *preload)
{
	char shim[PATH_MAX];
	int err, status = find_shim(shim);

	*preload = (struct preload){ .last_ns = rt_now() };
	if (status)
		return status;
	if (access("/proc/self/fd", F_OK))
		log_warn("/proc is not mounted, so the job cannot reach the shared counters, "
			 "and nothing will be counted");
	if (strpbrk(shim, " :"))
		return fail("%s has a space or a colon in its path, which LD_PRELOAD cannot take",
			    shim);
	err = rt_qp_stats_open(&preload->qp_stats);
	if (err)
		return fail_with(
			err,
			"cannot make the job's shared counters, which need a ulimit -f and -v of 1 GiB");
	child_pass_descriptor(preload->qp_stats.fd);
	add_to_variable("LD_PRELOAD", shim);
	/* Otherwise a program built with AddressSanitizer refuses to start behind a preload. */
	add_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
	return EXIT_OK;
}

static struct verbs_process *process_of(struct preload *preload, const struct rt_qp_slot *slot)
{
	uint32_t pid = slot->pid;
	ssize_t at = rt_map_get(&preload->index, &pid, sizeof(pid));

	if (at < 0) {
		XGROW(preload->processes, preload->n_processes);
		at = (ssize_t)preload->n_processes++;
		preload->processes[at] = (struct verbs_process){ 0 };
		rt_slot_describe(slot, &preload->processes[at].info);
		die_on_oom(rt_map_put(&preload->index, &pid, sizeof(pid), (size_t)at));
	}
	return &preload->processes[at];
}

static void report_series(struct series *series, const char *name, struct rt_note note, note_fn *fn,
			  void *context)
{
	note.name = name;
	note.bytes = series->bytes - series->reported;
	if (note.bytes || series->moving)
		fn(context, &note);
	*series = (struct series){ .reported = series->bytes, .moving = note.bytes };
}

void preload_series(struct preload *preload, note_fn *fn, void *context)
{
	const struct rt_qp_slot *slot;
	uint64_t now = rt_now();

	for (size_t index = 0;
	     preload->qp_stats.header && (slot = rt_qp_stats_next(&preload->qp_stats, &index));
	     index++) {
		struct verbs_process *process = process_of(preload, slot);

		process->sent.bytes +=
			rt_slot_bytes(slot, RT_VERB_SEND) + rt_slot_bytes(slot, RT_VERB_WRITE);
		process->read.bytes += rt_slot_bytes(slot, RT_VERB_READ);
	}
	for (size_t i = 0; i < preload->n_processes; i++) {
		struct verbs_process *process = &preload->processes[i];
		struct rt_note note = { RT_NOTE_SERIES, now, .duration_ns = now - preload->last_ns,
					.pid = process->info.pid, .comm = process->info.comm };

		report_series(&process->sent, "tx_gbps", note, fn, context);
		report_series(&process->read, "read_gbps", note, fn, context);
	}
	preload->last_ns = now;
}

static void warn_of_uncounted(const struct rt_qp_stats *qp_stats)
{
	struct rt_qp_info info = { 0 };
	const struct rt_qp_slot *slot;

	for (size_t index = 0; !info.uncounted && (slot = rt_qp_stats_next(qp_stats, &index));
	     index++)
		rt_slot_describe(slot, &info);
	if (info.uncounted)
		log_warn(
			"the counts are not whole: %s (pid %u) used %s, and only programs that run on glibc can be counted",
			info.comm, info.pid, info.device);
	if (qp_stats->header->uncounted)
		log_warn(
			"the counts are not whole: there were over %d queue pairs, the job ran out of memory, or a batch of over 1024 requests failed",
			(RT_QP_STATS_BLOCKS - 1) * RT_BLOCK_SLOTS);
}

void preload_close(struct preload *preload)
{
	if (preload->qp_stats.header)
		warn_of_uncounted(&preload->qp_stats);
	rt_qp_stats_close(&preload->qp_stats);
	rt_map_free(&preload->index);
	free(preload->processes);
}
