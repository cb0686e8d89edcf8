#include <stdio.h>

#include "libcore/sample/port_set.h"

static const char *why_no_bpf(const struct rt_crew *crew, int error)
{
	if (!crew->host->root.live)
		return "a plain tree";
	if (!crew->config.bpf)
		return "BPF is turned off";
	if (crew->config.once)
		return "one read is not worth loading BPF";
	if (error == -EPERM || error == -EACCES)
		return "BPF is not permitted";
	if (error == -ENOENT)
		return "the probe knows none of the loaded drivers";
	return error ? strerror(-error) : "the probe did not see the read";
}

static void explain_job(FILE *out, const struct rt_crew *crew, const struct rt_member *member,
			const struct rt_job *job)
{
	static const char *const places[RT_SOURCES] = {
		"traffic in counters/",
		"the rest of counters/",
		"hw_counters",
		"the device's hw_counters",
		"counters_ext/",
		"link state",
		"carrier",
		"pause frames",
		"bytes",
	};
	int no_netlink = member->reader.sources.no_netlink;

	fprintf(out, "%s%s ", ftell(out) ? "; " : "", places[job->source]);
	if (job->way == RT_WAY_PROBE)
		fprintf(out, "from the BPF probe (%s)", rt_mad_probe_hooks(crew->mad));
	else if (job->way == RT_WAY_NETLINK)
		fputs("from netlink", out);
	else if (job->way == RT_WAY_OWN)
		fputs(job->source == RT_SOURCE_RXE ? "from BPF" : "from ethtool", out);
	else if (job->way == RT_WAY_UNREAD)
		fputs("not read yet", out);
	else if (job->source == RT_SOURCE_PMA || job->source == RT_SOURCE_PMA_WIDE)
		fprintf(out, "from sysfs (%s)", why_no_bpf(crew, crew->mad_error));
	else if (job->source == RT_SOURCE_HW && crew->host->root.live)
		fprintf(out, "from sysfs (netlink: %s)", strerror(-no_netlink));
	else
		fputs("from sysfs", out);
}

void rt_crew_explain(const struct rt_crew *crew, const struct rt_member *member, char *text,
		     size_t size)
{
	const struct rt_plan *plan = &member->reader.plan;
	FILE *out = fmemopen(memset(text, 0, size), size - 1, "w");
	bool said[RT_SOURCES] = { 0 };

	if (!out)
		return;
	for (size_t i = 0; i < plan->n_jobs; i++) {
		if (!said[plan->jobs[i].source])
			explain_job(out, crew, member, &plan->jobs[i]);
		said[plan->jobs[i].source] = true;
	}
	if (member->uncounted)
		fprintf(out, "%sno bytes (%s)", ftell(out) ? "; " : "",
			why_no_bpf(crew, crew->rxe_error));
	if (!ftell(out))
		fputs("nothing to read", out);
	fclose(out);
}
