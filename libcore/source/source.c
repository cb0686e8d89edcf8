#include "libcore/source/source.h"

#include "libcore/bpf/capabilities.h"
#include "libcore/source/mad_probe.h"
#include "libcore/source/rxe_probe.h"

void rt_sources_open(struct rt_sources *sources)
{
	sources->device = rt_dir_open(sources->root->fd, RT_CLASS_DIR "/%s",
				      sources->inventory->addr.device.name);
}

struct rt_source_handle *rt_sources_use(struct rt_sources *sources, const struct rt_source *source)
{
	struct rt_source_handle *handle = sources->handles, *end = handle + sources->n_handles;

	while (handle < end && handle->source != source)
		handle++;
	if (handle == end) {
		sources->n_handles++;
		*handle =
			(struct rt_source_handle){ source, sources, sources->device, source->cost };
		handle->open_error = source->open ? source->open(handle) : 0;
	}
	return handle->open_error ? NULL : handle;
}

int rt_sources_netlink(struct rt_sources *sources, struct rt_netlink **netlink)
{
	int err = sources->inventory->dev_index < 0 ? -ENODEV : 0;

	if (!err && !sources->netlink)
		err = rt_netlink_open(&sources->netlink);
	*netlink = sources->netlink;
	return err;
}

bool rt_sources_lack(const struct rt_sources *sources, const struct rt_source *source)
{
	for (size_t i = 0; i < sources->n_handles; i++)
		if (sources->handles[i].source == source)
			return sources->handles[i].open_error;
	return false;
}

void rt_sources_start(struct rt_sources *sources, struct rt_thread *reader)
{
	for (size_t i = 0; i < sources->n_handles; i++)
		if (!sources->handles[i].open_error && sources->handles[i].source->start)
			sources->handles[i].source->start(&sources->handles[i], reader);
}

void rt_sources_stop(struct rt_sources *sources)
{
	for (size_t i = 0; i < sources->n_handles; i++)
		if (!sources->handles[i].open_error && sources->handles[i].source->stop)
			sources->handles[i].source->stop(&sources->handles[i]);
}

void rt_sources_close(struct rt_sources *sources)
{
	for (size_t i = 0; i < sources->n_handles; i++)
		if (!sources->handles[i].open_error && sources->handles[i].source->close)
			sources->handles[i].source->close(&sources->handles[i]);
	rt_netlink_close(sources->netlink);
	rt_close(&sources->device);
}

static void explain(const struct rt_source_handle *handle, FILE *out)
{
	const struct rt_source *source = handle->source;
	enum rt_read_method method = handle->method;

	fputs(ftell(out) ? "; " : "", out);
	if (handle->open_error) {
		fprintf(out, "no %s", source->label);
	} else if (method == RT_METHOD_UNREAD) {
		fprintf(out, "%s not read yet", source->label);
		return;
	} else {
		fprintf(out, "%s from %s", source->label,
			method == RT_METHOD_OWN ? source->via : "sysfs");
	}
	if (source->explain)
		source->explain(handle, method, out);
}

void rt_sources_explain(const struct rt_sources *sources, char *text, size_t size)
{
	FILE *out = fmemopen(memset(text, 0, size), size - 1, "w");

	if (!out)
		return;
	for (size_t i = 0; i < sources->n_handles; i++)
		if (!sources->handles[i].open_error)
			explain(&sources->handles[i], out);
	for (size_t i = 0; i < sources->n_handles; i++)
		if (sources->handles[i].open_error)
			explain(&sources->handles[i], out);
	if (!ftell(out))
		fputs("nothing to read", out);
	fclose(out);
}

void rt_probes_init(struct rt_probes *probes, const char *why_off)
{
	*probes = (struct rt_probes){ .why_off = why_off };
	if (why_off || !rt_probe_permitted(RT_NEEDS_KPROBES))
		probes->mad_error = -EPERM;
	if (probes->mad_error || !rt_probe_permitted(RT_NEEDS_MODULE_TYPES))
		probes->rxe_error = -EPERM;
}

void rt_probes_close(struct rt_probes *probes)
{
	rt_mad_probe_close(probes->mad);
	rt_rxe_probe_close(probes->rxe);
}

void rt_probes_explain(const struct rt_probes *probes, int error, FILE *out)
{
	const char *why = error ? strerror(-error) : "the probe did not see the read";

	if (error == -EPERM || error == -EACCES)
		why = "BPF is not permitted";
	else if (error == -ENOENT)
		why = "the probe knows none of the loaded drivers";
	fprintf(out, " (%s)", probes->why_off ? probes->why_off : why);
}
