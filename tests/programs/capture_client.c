/* Captures a device for half a second through the public API alone, and prints what it gets. */
#include <stdio.h>
#include <unistd.h>

#include <rdmatop.h>

static void print(void *ctx, uint64_t ts_ns, const char *device, uint32_t port, const char *metric,
		  double value)
{
	printf("{\"how\":\"%s\",\"ts\":%llu,\"device\":\"%s\",\"port\":%u,\"%s\":%f}\n",
	       (const char *)ctx, (unsigned long long)ts_ns, device, port, metric, value);
}

int main(int argc, char **argv)
{
	static char drained[] = "drained", replayed[] = "replayed";
	rdmatop_capture *capture = rdmatop_capture_start(20000, argc > 1 ? argv[1] : NULL);
	int failed;

	if (!capture) {
		fprintf(stderr, "%s\n", rdmatop_last_error());
		return 1;
	}
	usleep(300000);
	rdmatop_capture_drain(capture, print, drained);
	usleep(300000);
	rdmatop_capture_for_each(capture, print, replayed);
	failed = rdmatop_capture_error(capture) != NULL;
	rdmatop_capture_free(capture);
	return failed;
}
