#include <fnmatch.h>

#include "libcore/source/source.h"
#include "libcore/util/name_list.h"

const struct rt_driver_counter *rt_inventory_find(const struct rt_inventory *inventory,
						  const char *name)
{
	for (size_t i = 0; i < inventory->n_natives; i++)
		if (rt_same(inventory->natives[i].name, name))
			return &inventory->natives[i];
	return NULL;
}

int rt_inventory_add(struct rt_inventory *inventory, const struct rt_source *source,
		     const char *name, const struct rt_counter_file *file)
{
	struct rt_driver_counter native = { .source = source };
	const char *prefix = source->prefix ? source->prefix : "";
	const char *key = file && file->name ? file->name : name;

	if (strlen(prefix) + strlen(name) >= RT_NAME_MAX || strlen(key) >= RT_NAME_MAX)
		return 0;
	stpcpy(stpcpy(native.name, prefix), name);
	RT_COPY(native.key, key);
	if (file)
		native.file = (struct rt_counter_file){ NULL, file->parse, file->harmless_error,
							file->optional };
	if (rt_inventory_find(inventory, native.name))
		return 0;
	if (inventory->n_natives == RT_MAX_COUNTERS - RT_TOTALS - 1)
		return -E2BIG;
	if (RT_GROW(inventory->natives, inventory->n_natives))
		return -ENOMEM;
	inventory->natives[inventory->n_natives++] = native;
	return 0;
}

const char *rt_leg_name(const struct rt_inventory *inventory, size_t leg, const char *name,
			char buffer[RT_NAME_MAX])
{
	const struct rt_links *links = &inventory->addr.links;

	return rt_name_of_leg(links->n_legs > 1 ? links->legs[leg] : NULL, name, buffer,
			      RT_NAME_MAX);
}

bool rt_inventory_wishes_for(const struct rt_inventory *inventory, size_t leg, const char *name)
{
	char pattern[2 * RT_NAME_MAX], buffer[RT_NAME_MAX];
	const char *list = inventory->wishes.names;

	while (rt_list_next(&list, pattern, sizeof(pattern)))
		if (!fnmatch(pattern, name, 0) ||
		    !fnmatch(pattern, rt_leg_name(inventory, leg, name, buffer), 0))
			return true;
	return false;
}

void rt_inventory_unlisted(struct rt_inventory *inventory, int err, const char *folder)
{
	if (err && !inventory->error) {
		inventory->error = err;
		inventory->unlisted = folder;
	}
}

int rt_inventory_add_folder(struct rt_inventory *inventory, int port, const char *folder,
			    const struct rt_source *source)
{
	struct rt_names list;
	int err = 0;

	rt_inventory_unlisted(inventory, rt_dir_list(&list, port, folder), folder);
	for (size_t i = 0; !err && i < list.count; i++)
		err = rt_inventory_add(inventory, source, list.names[i],
				       &(struct rt_counter_file){ .parse = rt_parse_number });
	free(list.names);
	return err;
}

static void identify(struct rt_inventory *inventory, struct rt_discovery *at)
{
	const char *name = inventory->addr.device.name;
	char *card = inventory->card;

	if (rt_read_link_name(at->device, "device/physfn", card, RT_NAME_MAX) &&
	    rt_read_link_name(at->device, "device", card, RT_NAME_MAX))
		rt_copy(card, RT_NAME_MAX, name);
	else
		*strchrnul(card, '.') = '\0';
	rt_read_text(at->device, "node_guid", inventory->guid, sizeof(inventory->guid));
	rt_read_link_name(at->device, "device/driver", at->driver, sizeof(at->driver));
	inventory->mlx5 = strncmp(at->driver, "mlx5", strlen("mlx5")) == 0;
	inventory->dev_index = rt_host_index(at->host, name, inventory->guid);
	if (inventory->wishes.info)
		rt_host_driver(at->host, at->device, inventory->dev_index, inventory->driver);
	rt_read_text(at->port, "link_layer", inventory->link_layer, sizeof(inventory->link_layer));
}

static int discover(struct rt_inventory *inventory, struct rt_discovery *at)
{
	struct rt_names *entries = &at->port_entries, *own = &at->device_counters;
	int err = 0;

	identify(inventory, at);
	/* Reading such a port fails, and floods the kernel's log. */
	if (inventory->addr.links.type == RT_TYPE_MANAGEMENT && !inventory->addr.named) {
		inventory->has_folders = true;
		return rt_source_facts.discover(inventory, at);
	}
	rt_inventory_unlisted(inventory, rt_dir_list(entries, at->port, "."), "folder");
	rt_inventory_unlisted(inventory, rt_dir_list(own, at->device, "hw_counters"),
			      "device's hw_counters");
	inventory->has_folders = rt_names_have(entries, "counters") ||
				 rt_names_have(entries, "hw_counters") ||
				 rt_names_have(entries, "counters_ext") || own->count;
	for (size_t i = 0; !err && i < RT_COUNT(rt_all_sources); i++)
		if (rt_all_sources[i]->discover)
			err = rt_all_sources[i]->discover(inventory, at);
	free(entries->names);
	free(own->names);
	return err;
}

int rt_inventory_take(struct rt_inventory *inventory, struct rt_host *host,
		      const struct rt_port_addr *addr, const struct rt_wishes *wishes)
{
	struct rt_discovery at = { .host = host };
	int err;

	*inventory = (struct rt_inventory){ *wishes, *addr, .dev_index = -1 };
	snprintf(inventory->folder, sizeof(inventory->folder), "ports/%u/", addr->number);
	at.device = rt_dir_open(host->root.fd, RT_CLASS_DIR "/%s", addr->device.name);
	at.port = at.device < 0 ? at.device : rt_dir_open(at.device, "%s", inventory->folder);
	rt_inventory_unlisted(inventory, addr->error ? addr->error : MIN(at.port, 0), "folder");
	err = inventory->error ? 0 : discover(inventory, &at);
	/* With a state that never has a value, the port counts as not answering. */
	if (!err && inventory->error)
		err = rt_inventory_add(inventory, &rt_source_link, rt_role_name(RT_LINK_STATE),
				       NULL);
	rt_close(&at.port);
	rt_close(&at.device);
	if (err)
		rt_inventory_free(inventory);
	return err;
}

int rt_inventory_ask_state(const struct rt_inventory *inventory, int device, uint64_t *state)
{
	char path[sizeof(inventory->folder) + sizeof("state")], text[64];
	int err;

	stpcpy(stpcpy(path, inventory->folder), "state");
	err = rt_read_text(device, path, text, sizeof(text));
	return err ? err : rt_parse_state(text, state);
}

void rt_inventory_complete(struct rt_inventory *inventory, int device)
{
	int err = 0, silence = 0;

	if (inventory->ifindex[0])
		silence = rt_inventory_ask_state(inventory, device, &(uint64_t){ 0 });
	for (size_t i = 0; !rt_is_shortage(err) && i < RT_COUNT(rt_all_sources); i++) {
		const struct rt_source *source = rt_all_sources[i];

		if (source->query && (source->cost != RT_COST_HOST_LOCK || !silence))
			err = source->query(inventory);
	}
	/* Any other error says that the kernel or the driver has no such counters. */
	rt_inventory_unlisted(inventory, rt_is_shortage(err) ? err : silence, NULL);
}

int rt_inventory_copy(struct rt_inventory *copy, const struct rt_inventory *inventory)
{
	*copy = *inventory;
	copy->natives = NULL;
	for (copy->n_natives = 0; copy->n_natives < inventory->n_natives; copy->n_natives++) {
		if (RT_GROW(copy->natives, copy->n_natives)) {
			rt_inventory_free(copy);
			return -ENOMEM;
		}
		copy->natives[copy->n_natives] = inventory->natives[copy->n_natives];
	}
	return 0;
}

void rt_inventory_free(struct rt_inventory *inventory)
{
	free(inventory->natives);
	inventory->natives = NULL;
	inventory->n_natives = 0;
}

uint64_t rt_inventory_digest(const struct rt_inventory *inventory)
{
	uint64_t digest = rt_hash(RT_HASH_START ^ (inventory->error != 0), inventory->ifindex,
				  sizeof(inventory->ifindex));

	for (size_t i = 0; i < inventory->n_natives; i++)
		digest = rt_hash(digest, inventory->natives[i].name,
				 strlen(inventory->natives[i].name) + 1);
	return digest;
}
