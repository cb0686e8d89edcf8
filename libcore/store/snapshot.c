#include "libcore/store/snapshot.h"

#include "libcore/counter/catalogue.h"
#include "libcore/counter/identity.h"

static void free_port(struct rt_snapshot_port *stored)
{
	free(stored->entries);
	free(stored->history.rises);
	free(stored);
}

void rt_snapshot_free(struct rt_snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->n_ports; i++)
		free_port(snapshot->ports[i]);
	free(snapshot->ports);
	free(snapshot->counters);
	for (size_t i = 0; i < snapshot->text_index.count; i++)
		free(snapshot->texts[i]);
	free(snapshot->texts);
	rt_map_free(&snapshot->text_index);
	rt_map_free(&snapshot->port_index);
	rt_map_free(&snapshot->counter_index);
	rt_map_free(&snapshot->host_sizes);
	*snapshot = (struct rt_snapshot){ 0 };
}

static int index_port(struct rt_snapshot *snapshot, const struct rt_port *port, size_t index)
{
	char key[RT_PORT_KEY_MAX];

	return rt_map_put(&snapshot->port_index, key, rt_port_key(port, key), index);
}

struct rt_snapshot_port *rt_snapshot_find(const struct rt_snapshot *snapshot,
					  const struct rt_port *port)
{
	char key[RT_PORT_KEY_MAX];
	ssize_t index = rt_map_get(&snapshot->port_index, key, rt_port_key(port, key));

	/* The index keeps a port's former names too. */
	return index >= 0 && strcmp(snapshot->ports[index]->port.device, port->device) == 0 ?
		       snapshot->ports[index] :
		       NULL;
}

int rt_snapshot_rename(struct rt_snapshot *snapshot, struct rt_snapshot_port *stored,
		       const char *device)
{
	size_t index = snapshot->n_ports - 1;

	while (snapshot->ports[index] != stored)
		index--;
	RT_COPY(stored->port.device, device);
	return index_port(snapshot, &stored->port, index);
}

void rt_snapshot_port_reset(struct rt_snapshot_port *stored, const struct rt_port *port)
{
	*stored = (struct rt_snapshot_port){ .port = *port,
					     .entries = stored->entries,
					     .host_ports = -1,
					     .history = stored->history };
	stored->port.counters = NULL;
	stored->port.n_counters = 0;
}

static int add_port(struct rt_snapshot *snapshot, const struct rt_port *port,
		    struct rt_snapshot_port **out)
{
	size_t length = strlen(port->host);
	size_t on_host = (size_t)MAX(rt_map_get(&snapshot->host_sizes, port->host, length), 0);
	struct rt_snapshot_port *stored;

	if (snapshot->n_ports == RT_SNAPSHOT_MAX_PORTS || on_host == RT_MAX_PORTS)
		return -E2BIG;
	stored = calloc(1, sizeof(*stored));
	if (!stored || RT_GROW(snapshot->ports, snapshot->n_ports) ||
	    rt_map_put(&snapshot->host_sizes, port->host, length, on_host + 1) ||
	    index_port(snapshot, port, snapshot->n_ports)) {
		free(stored);
		return -ENOMEM;
	}
	rt_snapshot_port_reset(stored, port);
	*out = snapshot->ports[snapshot->n_ports++] = stored;
	return 0;
}

int rt_snapshot_find_or_add(struct rt_snapshot *snapshot, const struct rt_port *port,
			    uint64_t wall_ns, struct rt_snapshot_port **out)
{
	struct rt_snapshot_port *stored = *out = rt_snapshot_find(snapshot, port);

	if (!stored)
		return add_port(snapshot, port, out);
	if (strcmp(stored->port.boot_id, port->boot_id) == 0 &&
	    !rt_port_reloaded(&stored->port, port))
		return 0;
	if (wall_ns < stored->wall_ns)
		*out = NULL;
	else
		rt_snapshot_port_reset(stored, port);
	return 0;
}

/* The index has each description, after a NUL, and each bare name. */
ssize_t rt_snapshot_counter(struct rt_snapshot *snapshot, const struct rt_counter *counter)
{
	char key[RT_NAME_MAX + 4] = { 0, (char)(counter->class << 4 | counter->kind),
				      (char)counter->bits, (char)counter->scale };
	size_t length = (size_t)(stpcpy(key + 4, counter->name) - key);
	ssize_t index = rt_map_get(&snapshot->counter_index, key, length);

	if (index >= 0)
		return index;
	snapshot->has_duplicate_names |=
		rt_map_get(&snapshot->counter_index, key + 4, length - 4) >= 0;
	if (RT_GROW(snapshot->counters, snapshot->n_counters) ||
	    rt_map_put(&snapshot->counter_index, key + 4, length - 4, snapshot->n_counters) ||
	    rt_map_put(&snapshot->counter_index, key, length, snapshot->n_counters))
		return -ENOMEM;
	snapshot->counters[snapshot->n_counters] = *counter;
	snapshot->counters[snapshot->n_counters].lane = RT_LANE_TRAFFIC;
	return (ssize_t)snapshot->n_counters++;
}

int rt_snapshot_add_text(struct rt_snapshot *snapshot, const char *text)
{
	size_t count = snapshot->text_index.count;
	uint64_t raw = rt_text_raw(text);
	char *copy;

	if (rt_map_get(&snapshot->text_index, &raw, sizeof(raw)) >= 0)
		return 0;
	copy = strdup(text);
	if (!copy || RT_GROW(snapshot->texts, count) ||
	    rt_map_put(&snapshot->text_index, &raw, sizeof(raw), count)) {
		free(copy);
		return -ENOMEM;
	}
	snapshot->texts[count] = copy;
	return 0;
}

const char *rt_snapshot_text(const struct rt_snapshot *snapshot, const struct rt_entry *entry)
{
	ssize_t index = -ENOENT;

	if (entry && entry->known && snapshot->counters[entry->counter].kind == RT_KIND_TEXT)
		index = rt_map_get(&snapshot->text_index, &entry->raw, sizeof(entry->raw));
	return index < 0 ? NULL : snapshot->texts[index];
}

const char *rt_snapshot_fact(const struct rt_snapshot *snapshot,
			     const struct rt_snapshot_port *stored, const char *name)
{
	return rt_snapshot_text(snapshot, rt_snapshot_entry(snapshot, stored, name));
}

bool rt_snapshot_left_alone(const struct rt_snapshot *snapshot,
			    const struct rt_snapshot_port *stored)
{
	return stored && stored->port.type == RT_TYPE_MANAGEMENT &&
	       !rt_snapshot_entry(snapshot, stored, rt_role_name(RT_LINK_STATE));
}

void rt_snapshot_port_set_time(struct rt_snapshot_port *stored, uint64_t mono_ns, uint64_t wall_ns)
{
	if (mono_ns >= stored->mono_ns) {
		stored->mono_ns = mono_ns;
		stored->wall_ns = wall_ns;
	}
}

int rt_snapshot_port_append(struct rt_snapshot_port *stored, const struct rt_entry *entry)
{
	if (stored->n_entries == RT_MAX_COUNTERS)
		return -E2BIG;
	if (RT_GROW(stored->entries, stored->n_entries) || !stored->entries)
		return -ENOMEM;
	stored->entries[stored->n_entries++] = *entry;
	return 0;
}

int rt_snapshot_put(const struct rt_snapshot *snapshot, struct rt_snapshot_port *stored,
		    const struct rt_entry *entry, uint64_t wall_ns)
{
	const char *name = snapshot->counters[entry->counter].name;

	rt_snapshot_port_set_time(stored, entry->mono_ns, wall_ns);
	for (struct rt_entry *own = stored->entries;
	     own && own < stored->entries + stored->n_entries; own++) {
		/* There is more than one description of a name only if cards or releases differ. */
		if (own->counter != entry->counter &&
		    (!snapshot->has_duplicate_names ||
		     strcmp(snapshot->counters[own->counter].name, name) != 0))
			continue;
		if (entry->mono_ns >= own->mono_ns)
			*own = *entry;
		return 0;
	}
	return rt_snapshot_port_append(stored, entry);
}

static int compare_ports(const void *a, const void *b)
{
	return rt_port_compare(&(*(struct rt_snapshot_port *const *)a)->port,
			       &(*(struct rt_snapshot_port *const *)b)->port);
}

static int compare_times(const void *a, const void *b)
{
	uint64_t x = (*(struct rt_snapshot_port *const *)a)->wall_ns,
		 y = (*(struct rt_snapshot_port *const *)b)->wall_ns;

	return x == y ? compare_ports(a, b) : (x > y) - (x < y);
}

/* In snapshots appended one to another, a port that the newest lacks lives on in the older. */
static void mark_outlived(struct rt_snapshot_port **ports, size_t count)
{
	const struct rt_snapshot_port *newest = ports[0];

	for (size_t i = 1; i < count; i++)
		if (ports[i]->wall_ns > newest->wall_ns)
			newest = ports[i];
	if (newest->host_ports <= 0 || (size_t)newest->host_ports >= count)
		return;
	qsort(ports, count, sizeof(*ports), compare_times);
	for (size_t i = 0; i < count - (size_t)newest->host_ports; i++)
		ports[i]->gone = true;
	qsort(ports, count, sizeof(*ports), compare_ports);
}

static void drop_gone(struct rt_snapshot *snapshot)
{
	size_t kept = 0;

	for (size_t i = 0; i < snapshot->n_ports; i++) {
		if (snapshot->ports[i]->gone)
			free_port(snapshot->ports[i]);
		else
			snapshot->ports[kept++] = snapshot->ports[i];
	}
	snapshot->n_ports = kept;
}

size_t rt_snapshot_host_size(const struct rt_snapshot *snapshot, size_t start)
{
	size_t end = start;

	while (end < snapshot->n_ports &&
	       strcmp(snapshot->ports[end]->port.host, snapshot->ports[start]->port.host) == 0)
		end++;
	return end - start;
}

void rt_snapshot_finish(struct rt_snapshot *snapshot)
{
	rt_map_free(&snapshot->port_index);
	rt_map_free(&snapshot->host_sizes);
	drop_gone(snapshot);
	if (snapshot->n_ports)
		qsort(snapshot->ports, snapshot->n_ports, sizeof(*snapshot->ports), compare_ports);
	for (size_t start = 0, count; start < snapshot->n_ports; start += count) {
		count = rt_snapshot_host_size(snapshot, start);
		mark_outlived(&snapshot->ports[start], count);
	}
	drop_gone(snapshot);
}

const struct rt_entry *rt_snapshot_entry(const struct rt_snapshot *snapshot,
					 const struct rt_snapshot_port *stored, const char *name)
{
	for (size_t i = 0; i < stored->n_entries; i++)
		if (strcmp(snapshot->counters[stored->entries[i].counter].name, name) == 0)
			return &stored->entries[i];
	return NULL;
}

bool rt_snapshot_answered(const struct rt_snapshot *snapshot, const struct rt_snapshot_port *stored)
{
	const struct rt_entry *state =
		rt_snapshot_entry(snapshot, stored, rt_role_name(RT_LINK_STATE));
	bool asked = false;

	if (state)
		return state->known;
	for (size_t i = 0; i < stored->n_entries; i++) {
		/* Those come from the kernel, whether or not the card answers. */
		if (snapshot->counters[stored->entries[i].counter].class == RT_CLASS_INFO)
			continue;
		if (stored->entries[i].known)
			return true;
		asked = true;
	}
	return !asked;
}

int rt_snapshot_too_large(struct rt_input_buffer *input)
{
	return rt_input_complain(
		input,
		"it has a host with over %d ports, over %d ports in all, or a port with over %d counters",
		RT_MAX_PORTS, RT_SNAPSHOT_MAX_PORTS, RT_MAX_COUNTERS);
}
