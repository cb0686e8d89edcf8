/* Samples RDMA ports in the background of a program. See rdmatop_capture(3). */
#ifndef RDMATOP_H
#define RDMATOP_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct rdmatop_capture rdmatop_capture;

/* `ts_ns` is Unix time at the start of the interval. The strings last only for the call. */
typedef void (*rdmatop_sample_fn)(void *ctx, uint64_t ts_ns, const char *device, uint32_t port,
				  const char *metric, double value);

/* NULL or empty `devices_csv` means all. Returns NULL on failure; see rdmatop_last_error(). */
rdmatop_capture *rdmatop_capture_start(uint64_t interval_us, const char *devices_csv);
void rdmatop_capture_stop(rdmatop_capture *capture);
/* Why the capture ended early or cannot be used, as in a forked child; or NULL. */
const char *rdmatop_capture_error(rdmatop_capture *capture);
/* Stops the capture, and replays what has not been drained. It can be repeated. */
void rdmatop_capture_for_each(rdmatop_capture *capture, rdmatop_sample_fn fn, void *ctx);
/* Hands over and forgets the samples so far, while the capture goes on. Returns the calls made. */
uint64_t rdmatop_capture_drain(rdmatop_capture *capture, rdmatop_sample_fn fn, void *ctx);
void rdmatop_capture_free(rdmatop_capture *capture);
/* The calling thread's latest failure to start, or NULL. */
const char *rdmatop_last_error(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
