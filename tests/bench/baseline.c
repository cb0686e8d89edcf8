/* The plain way to sample: one thread, the four traffic files of each port held open, pread. */
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "tests/bench/bench.h"

int main(int argc, char **argv)
{
	uint64_t start, samples = 0, sum = 0;
	glob_t files;
	int *fds;

	MUST(argc == 2);
	MUST(!glob("/sys/class/infiniband/*/ports/*/counters/port_{xmit,rcv}_{data,packets}",
		   GLOB_BRACE, NULL, &files));
	fds = calloc(files.gl_pathc, sizeof(*fds));
	for (size_t i = 0; i < files.gl_pathc; i++)
		MUST(fds && (fds[i] = open(files.gl_pathv[i], O_RDONLY)) >= 0);
	for (start = rt_now(); rt_now() - start < strtoul(argv[1], NULL, 10) * RT_SEC;) {
		for (size_t i = 0; i < files.gl_pathc; i++) {
			char text[32] = "";

			MUST(pread(fds[i], text, sizeof(text) - 1, 0) > 0);
			sum += strtoull(text, NULL, 10);
		}
		samples += files.gl_pathc / 4;
	}
	printf("%.0f\n", (double)samples * 1e9 / (double)(rt_now() - start));
	free(fds);
	return !sum;
}
