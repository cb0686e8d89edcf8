#include <stdio.h>

#include "libcore/sample/port_set.h"

static const char *why_no_bpf(const struct rt_port_set *port_set, int error)
{
	if (!port_set->host->root.live)
		return "a plain tree";
	if (!port_set->config.bpf)
		return "BPF is turned off";
	if (port_set->config.mode == RT_MODE_ONCE)
		return "one read is not worth loading BPF";
	if (error == -EPERM || error == -EACCES)
		return "BPF is not permitted";
	if (error == -ENOENT)
		return "the probe knows none of the loaded drivers";
	return error ? strerror(-error) : "the probe did not see the read";
}

static void explain_group(FILE *out, const struct rt_port_set *port_set,
			  const struct rt_sampled_port *sampled, const struct rt_read_group *group)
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
	int no_netlink = sampled->reader.sources.no_netlink;

	fprintf(out, "%s%s ", ftell(out) ? "; " : "", places[group->source]);
	if (group->method == RT_METHOD_PROBE)
		fprintf(out, "from the BPF probe (%s)", rt_mad_probe_hooks(port_set->mad));
	else if (group->method == RT_METHOD_NETLINK)
		fputs("from netlink", out);
	else if (group->method == RT_METHOD_OWN)
		fputs(group->source == RT_SOURCE_RXE ? "from BPF" : "from ethtool", out);
	else if (group->method == RT_METHOD_UNREAD)
		fputs("not read yet", out);
	else if (group->source == RT_SOURCE_PMA || group->source == RT_SOURCE_PMA_WIDE)
		fprintf(out, "from sysfs (%s)", why_no_bpf(port_set, port_set->mad_error));
	else if (group->source == RT_SOURCE_HW && port_set->host->root.live)
		fprintf(out, "from sysfs (netlink: %s)", strerror(-no_netlink));
	else
		fputs("from sysfs", out);
}

void rt_port_set_explain(const struct rt_port_set *port_set, const struct rt_sampled_port *sampled,
			 char *text, size_t size)
{
	const struct rt_plan *plan = &sampled->reader.plan;
	FILE *out = fmemopen(memset(text, 0, size), size - 1, "w");
	bool said[RT_SOURCES] = { 0 };

	if (!out)
		return;
	for (size_t i = 0; i < plan->n_groups; i++) {
		if (!said[plan->groups[i].source])
			explain_group(out, port_set, sampled, &plan->groups[i]);
		said[plan->groups[i].source] = true;
	}
	if (sampled->uncounted)
		fprintf(out, "%sno bytes (%s)", ftell(out) ? "; " : "",
			why_no_bpf(port_set, port_set->rxe_error));
	if (!ftell(out))
		fputs("nothing to read", out);
	fclose(out);
}
