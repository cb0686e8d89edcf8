/* A group of reads: the counters that one source gives in one go, on one schedule. */
#pragma once

#include <stdatomic.h>

#include "libcore/source/inventory.h"

struct rt_source_handle;

struct rt_retry {
	unsigned failures;
	uint64_t at;
};

/* A driver's counter, as a group reads it. */
struct rt_input {
	const struct rt_driver_counter *native;
	char path[RT_NAME_MAX + 32];
	int fd; /* stays open for the files of every tick */
	uint64_t value;
	bool ok, ever_ok; /* in the latest read, and in any */
	bool tried;	  /* in the latest read */
	char *text;	  /* of a counter of RT_KIND_TEXT */
	bool starved;	  /* the latest try failed for want of descriptors or memory */
	struct rt_retry retry;
	_Atomic int error; /* the first error, which the sampler reports */
};

/* A counter of the port: the sum of some of its group's inputs. */
struct rt_output {
	uint16_t id, n_parts, parts[RT_MAX_PARTS];
	bool twins; /* the parts are not summed: they are one counter, in 32 bits and in 64 */
};

struct rt_read_group {
	struct rt_source_handle *handle;
	enum rt_lane lane;
	struct rt_input *inputs;
	struct rt_output *outputs;
	uint16_t *order; /* the inputs, as their source lists them */
	size_t n_inputs, n_outputs, n_matched;
	struct rt_retry retry;		/* of the source's `read` */
	uint64_t started;		/* when the latest read began */
	uint64_t stamp, uncertainty_ns; /* the latest values were true this near to `stamp` */

	/* The reader's own. */
	uint64_t due;		  /* for a slow group, or a group that waits out a cache */
	bool ran;		  /* for the sample in hand */
	struct rt_helper *helper; /* that is reading it now, if the reader is not */
};

/* Returns the index of the input for `native`, which is added if it is new; or -errno. */
int rt_group_input(struct rt_read_group *group, const struct rt_driver_counter *native);
void rt_group_free(struct rt_read_group *group);
/* Sets each input's `ok` and `value`, and `stamp` and `uncertainty_ns`. It may sleep for long. */
void rt_group_read(struct rt_read_group *group);
/* How far apart the group's reads must be, if the latest went through a cache; or else 0. */
uint64_t rt_group_cache_ns(const struct rt_read_group *group);
/* How long to wait before the next try. Each failure may write to the kernel's log. */
uint64_t rt_back_off_ns(unsigned failures);

/* These are for a source's `read`. */
void rt_input_set(struct rt_input *input, uint64_t value);
/* Sets the input whose `key` this is, if there is one. */
void rt_group_set(struct rt_read_group *group, const char *key, uint64_t value);
void rt_input_read_file(const struct rt_read_group *group, struct rt_input *input);
/* The input whose `key` this is, or NULL. */
struct rt_input *rt_group_find(struct rt_read_group *group, const char *key);
/* Only for a single read, since the sample points to the text. */
void rt_input_set_text(struct rt_input *input, const char *text);
/* The counter has no value at present, and that is no fault. */
void rt_input_withdraw(struct rt_input *input);
