/*
 * Puts thousands of histories to the real commands, and holds each exit status against the truth.
 * SEED chooses other histories, and HISTORIES how many.
 */
#include <getopt.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/cli/log.h"
#include "cmd/commands.h"
#include "tests/model/history.h"
#include "tests/unit/check.h"

#define DEFAULT_HISTORIES 3000
#define MAX_WORDS 16

static const char *const conditions[MODEL_GATES] = { "errors>0", "retransmits>0",
						     "link_changes>0" };

struct file {
	int fd;
	char path[32];
};

/* What a reader was given, beside the history itself. */
struct evidence {
	bool cut;    /* a file was */
	bool lossy;  /* it lacks the start of a port */
	bool erased; /* the rise may have left no sign in it */
};

static struct history history;
static char transcript[16384];
static unsigned outcomes[EXIT_UNDECIDED + 1];

static void transcribe(const char *line)
{
	size_t length = strlen(transcript);

	snprintf(transcript + length, sizeof(transcript) - length, "# %s\n", line);
}

static int run(const struct command *command, const char *const *words)
{
	char *argv[MAX_WORDS] = { (char *)command->name }, line[256];
	char *end = stpcpy(stpcpy(line, "$ "), command->name);
	struct options options;
	int argc = 1, status;

	for (; *words; words++) {
		argv[argc++] = (char *)*words;
		end = stpcpy(stpcpy(end, " "), *words);
	}
	transcribe(line);
	optind = 1;
	CHECK(options_parse(&options, command, argc, argv) == 0);
	status = command->main(&options);
	options_free(&options);
	snprintf(line, sizeof(line), "exit %d", status);
	transcribe(line);
	return status;
}

#define RUN(command, ...) run(&command##_command, (const char *[]){ __VA_ARGS__, NULL })
#define JUDGE(command, gate, ...) RUN(command, "-q", "--fail-if", conditions[gate], __VA_ARGS__)

static bool tell_all(void)
{
	fprintf(stderr, "# %u ticks of %llu ms\n%s%s", history.ticks,
		(unsigned long long)(history.interval_ns / RT_MS), history.story, transcript);
	return false;
}

#define EXPECT(condition) CHECK((condition) || tell_all())

static void check_verdict(int status, enum model_gate gate, struct evidence evidence)
{
	bool rose = history.truth.rose[gate];

	outcomes[status]++;
	EXPECT(status != EXIT_OK || !rose || evidence.erased);
	EXPECT(status != EXIT_GATE_HELD || rose);
	EXPECT(status != EXIT_ERROR || evidence.cut);
	/* Nor may a command hide behind "cannot tell". */
	EXPECT(status != EXIT_UNDECIDED || history.truth.lossy || evidence.lossy || evidence.cut);
}

static struct file new_file(void)
{
	struct file file = { memfd_create("history", 0) };

	CHECK(file.fd >= 0);
	snprintf(file.path, sizeof(file.path), "/dev/fd/%d", file.fd);
	return file;
}

/* Cuts one file in ten, anywhere or else after a line. Returns whether it has. */
static bool maybe_cut(struct file file, bool at_line)
{
	off_t size = lseek(file.fd, 0, SEEK_END), length;
	char last = 0;

	if (!size || check_random() % 10)
		return false;
	length = (off_t)(check_random() % (uint64_t)size);
	while (at_line && length && pread(file.fd, &last, 1, length - 1) == 1 && last != '\n')
		length--;
	CHECK(ftruncate(file.fd, length) == 0);
	transcribe("this file is cut:");
	transcribe(file.path);
	return true;
}

static void check_streams(void)
{
	struct evidence live = { .erased = history.truth.erased }, stored = live;
	struct file recording = new_file();
	char interval[16], count[16];

	snprintf(interval, sizeof(interval), "%ums", (unsigned)(history.interval_ns / RT_MS));
	snprintf(count, sizeof(count), "%u", history.ticks);
	sampler_play(&history, 0);
	EXPECT(RUN(record, "-i", interval, "-c", count, "-o", recording.path) != EXIT_ERROR);
	stored.cut = maybe_cut(recording, false);
	for (int gate = 0; gate < MODEL_GATES; gate++) {
		int watched = JUDGE(watch, gate, "-i", interval, "-c", count);
		int reported = JUDGE(report, gate, recording.path);

		check_verdict(watched, gate, live);
		check_verdict(reported, gate, stored);
		EXPECT(JUDGE(diff, gate, recording.path) == reported);
		EXPECT(JUDGE(export, gate, recording.path) == reported);
		EXPECT(!stored.cut || reported != EXIT_OK);
		/* At shorter intervals watch reads error counters more often than record does. */
		if (history.interval_ns == RT_SEC && !stored.cut && !live.erased)
			EXPECT(watched == reported);
	}
	close(recording.fd);
}

static void check_snapshots(void)
{
	const struct truth *truth = &history.truth;
	struct file files[2] = { new_file(), new_file() };
	struct evidence evidence = { .lossy = truth->joined };
	size_t cut_side = check_random() % 2;

	for (size_t side = 0; side < 2; side++) {
		sampler_play(&history, side ? history.ticks : 0);
		EXPECT(RUN(list, "--counters", "--tsv", "-o", files[side].path) != EXIT_ERROR);
	}
	evidence.cut = maybe_cut(files[cut_side], check_random() % 4);
	/* Two snapshots know nothing of a new port's past, or of a clear in the part that was cut.
	 */
	evidence.erased = truth->erased || (evidence.cut && truth->cleared) ||
			  (truth->joined && (truth->lossy || evidence.cut));
	/* Without a GUID, a port that was renamed is another port. */
	for (int gate = 0; gate < MODEL_GATES && (history.has_guids || !truth->renamed); gate++)
		check_verdict(JUDGE(diff, gate, files[0].path, files[1].path), gate, evidence);
	close(files[0].fd);
	close(files[1].fd);
}

TEST(gates_never_pass_on_a_rise_never_fail_without_one_and_agree)
{
	const char *wanted = getenv("HISTORIES");
	unsigned long count = wanted ? strtoul(wanted, NULL, 10) : DEFAULT_HISTORIES;

	CHECK(chdir(check_folder()) == 0 && mkdir("class", 0777) == 0);
	setenv("RDMATOP_SYSFS", check_folder(), 1);
	unsetenv("RDMATOP_EXCLUDE");
	log_redirect(transcribe);
	for (unsigned long i = 0; i < count; i++) {
		history_invent(&history);
		transcript[0] = '\0';
		check_streams();
		transcript[0] = '\0';
		check_snapshots();
	}
	printf("# %lu histories: %u passes, %u failures, %u undecided, %u refused\n", count,
	       outcomes[EXIT_OK], outcomes[EXIT_GATE_HELD], outcomes[EXIT_UNDECIDED],
	       outcomes[EXIT_ERROR]);
	CHECK(outcomes[EXIT_OK] > count && outcomes[EXIT_GATE_HELD] > count &&
	      outcomes[EXIT_UNDECIDED] > count);
}
