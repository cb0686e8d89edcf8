#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libcore/source/source.h"

int rt_group_input(struct rt_read_group *group, const struct rt_driver_counter *native)
{
	const struct rt_source *source = native->source;
	struct rt_input *input;

	for (size_t i = 0; i < group->n_inputs; i++)
		if (group->inputs[i].native == native)
			return (int)i;
	if (RT_GROW(group->inputs, group->n_inputs) || RT_GROW(group->order, group->n_inputs))
		return -ENOMEM;
	group->order[group->n_inputs] = (uint16_t)group->n_inputs;
	input = &group->inputs[group->n_inputs];
	*input = (struct rt_input){ .native = native, .fd = -1 };
	if (snprintf(input->path, sizeof(input->path), "%s%s%s",
		     source->in_port ? group->handle->port->inventory->folder : "",
		     source->folder ? source->folder : "", native->key) >= (int)sizeof(input->path))
		return -ENAMETOOLONG;
	return (int)group->n_inputs++;
}

void rt_group_free(struct rt_read_group *group)
{
	for (size_t i = 0; i < group->n_inputs; i++) {
		rt_close(&group->inputs[i].fd);
		free(group->inputs[i].text);
	}
	free(group->inputs);
	free(group->outputs);
	free(group->order);
}

uint64_t rt_back_off_ns(unsigned failures)
{
	return failures < 2 ? 0 : 250 * RT_MS << MIN(failures - 2, 7);
}

static void note_try(struct rt_retry *retry, const struct rt_sources *sources, int err,
		     uint64_t now)
{
	unsigned failures = retry->failures + 1, forgiven = MIN(failures, sources->extra_retries);

	retry->failures = err ? failures : 0;
	retry->at = err ? now + rt_back_off_ns(failures - forgiven) : 0;
}

static void note_fault(struct rt_input *input, struct rt_sources *sources, int err)
{
	struct stat st;

	/* A plain tree's device goes by having its folder removed. */
	if (err == -ENOENT && fstat(sources->device, &st) == 0 && !st.st_nlink)
		err = -ENODEV;
	input->starved = rt_is_shortage(err);
	if (err == -ENODEV)
		sources->removed = 1;
	if (err == -ENODEV || input->error)
		return;
	input->error = err;
	sources->faults++;
}

void rt_input_set(struct rt_input *input, uint64_t value)
{
	input->value = value;
	/* Drivers and dead PCI devices answer with all ones for what they cannot read. */
	input->ok = value != UINT64_MAX;
	input->ever_ok |= input->ok;
	input->starved = false;
}

void rt_input_set_text(struct rt_input *input, const char *text)
{
	free(input->text);
	input->text = strdup(text);
	if (input->text)
		rt_input_set(input, rt_text_raw(text));
	else
		input->starved = true;
}

void rt_input_withdraw(struct rt_input *input)
{
	input->ok = input->ever_ok = false;
	input->tried = true;
}

struct rt_input *rt_group_find(struct rt_read_group *group, const char *key)
{
	for (size_t i = 0; i < group->n_inputs; i++)
		if (rt_same(group->inputs[i].native->key, key))
			return &group->inputs[i];
	return NULL;
}

/* Files stay open only while that leaves plenty of descriptors for everything else. */
static bool can_spare(int fd)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 2;
}

static int fetch_text(struct rt_input *input, int dir, bool keep, char *text, size_t size)
{
	ssize_t length;

	if (dir < 0)
		return dir;
	if (input->fd < 0 && keep) {
		input->fd = openat(dir, input->path, O_RDONLY | O_CLOEXEC);
		if (input->fd >= 0 && !can_spare(input->fd))
			rt_close(&input->fd);
	}
	if (input->fd < 0)
		return rt_read_text(dir, input->path, text, size);
	length = pread(input->fd, text, size - 1, 0);
	if (length < 0)
		return rt_errno();
	text[length] = '\0';
	return 0;
}

/* A plain tree's files may be replaced, so they are opened for each read. */
static bool keeps_files_open(const struct rt_sources *sources)
{
	return sources->root->live && sources->streaming;
}

void rt_input_read_file(const struct rt_read_group *group, struct rt_input *input)
{
	struct rt_sources *sources = group->handle->port;
	char text[64];
	uint64_t value, now = group->started;
	int err;

	if (input->ok || input->tried || now < input->retry.at || !input->native->file.parse)
		return;
	input->tried = true;
	err = fetch_text(input, group->handle->dir,
			 keeps_files_open(sources) && group->lane != RT_LANE_SLOW, text,
			 sizeof(text));
	if (!err)
		err = input->native->file.parse(text, &value);
	if (!err)
		rt_input_set(input, value);
	if (err && err == input->native->file.harmless_error)
		return;
	note_try(&input->retry, sources, err, now);
	if (err)
		note_fault(input, sources, err);
}

/* Keys come in the same order every time, so after the first reply the first guess is right. */
void rt_group_set(struct rt_read_group *group, const char *key, uint64_t value)
{
	for (size_t i = group->n_matched; i < group->n_inputs; i++) {
		uint16_t found = group->order[i];

		if (rt_same(group->inputs[found].native->key, key)) {
			group->order[i] = group->order[group->n_matched];
			group->order[group->n_matched++] = found;
			rt_input_set(&group->inputs[found], value);
			return;
		}
	}
}

static int call_source(struct rt_read_group *group, uint64_t now)
{
	struct rt_source_handle *handle = group->handle;
	int result;

	if (!handle->source->read)
		return RT_USE_FILES;
	if (now < group->retry.at)
		return -EAGAIN;
	result = handle->source->read(handle, group);
	note_try(&group->retry, handle->port, MIN(result, 0), now);
	for (size_t i = 0; result < 0 && i < group->n_inputs; i++)
		note_fault(&group->inputs[i], handle->port, result);
	return result;
}

void rt_group_read(struct rt_read_group *group)
{
	uint64_t start = group->started = rt_now();
	int result;

	for (size_t i = 0; i < group->n_inputs; i++)
		group->inputs[i].ok = group->inputs[i].tried = false;
	group->stamp = group->n_matched = 0;
	result = call_source(group, start);
	/* Even a call that works may leave out the odd counter, such as `lifespan`. */
	for (size_t i = 0; result >= 0 && i < group->n_inputs; i++)
		rt_input_read_file(group, &group->inputs[i]);
	if (!group->stamp) {
		group->uncertainty_ns = (rt_now() - start) / 2;
		group->stamp = start + group->uncertainty_ns;
	}
	atomic_store_explicit(&group->handle->method,
			      result == RT_USE_FILES ? RT_METHOD_FILES : RT_METHOD_OWN,
			      memory_order_relaxed);
}

uint64_t rt_group_cache_ns(const struct rt_read_group *group)
{
	const struct rt_source_handle *handle = group->handle;
	bool cached = handle->source->cache_ns && handle->method == RT_METHOD_FILES &&
		      keeps_files_open(handle->port);

	return cached ? handle->source->cache_ns(handle) : 0;
}
