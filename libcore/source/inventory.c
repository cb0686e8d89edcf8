#include "libcore/source/source.h"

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
		native.file = (struct rt_counter_file){ NULL, file->parse, file->harmless_error };
	if (rt_inventory_find(inventory, native.name))
		return 0;
	if (inventory->n_natives == RT_MAX_COUNTERS - RT_TOTALS - 1)
		return -E2BIG;
	if (RT_GROW(inventory->natives, inventory->n_natives))
		return -ENOMEM;
	inventory->natives[inventory->n_natives++] = native;
	return 0;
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

	at->physical = rt_read_link_name(at->device, "device/physfn", card, RT_NAME_MAX) != 0;
	if (at->physical && rt_read_link_name(at->device, "device", card, RT_NAME_MAX))
		rt_copy(card, RT_NAME_MAX, name);
	else
		*strchrnul(card, '.') = '\0';
	rt_read_text(at->device, "node_guid", inventory->guid, sizeof(inventory->guid));
	rt_read_link_name(at->device, "device/driver", at->driver, sizeof(at->driver));
	inventory->dev_index = rt_host_index(at->host, name, inventory->guid);
	rt_read_text(at->port, "link_layer", inventory->link_layer, sizeof(inventory->link_layer));
}

static int discover(struct rt_inventory *inventory, struct rt_discovery *at)
{
	struct rt_names *entries = &at->port_entries, *own = &at->device_counters;
	int err = 0;

	identify(inventory, at);
	rt_inventory_unlisted(inventory, rt_dir_list(entries, at->port, "."), "folder");
	rt_inventory_unlisted(inventory, rt_dir_list(own, at->device, "hw_counters"),
			      "device's hw_counters");
	/* In switchdev mode mlx5 moves its own counters to the device. */
	at->representor = !inventory->addr.first && rt_names_have(own, "rx_write_requests");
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
		      const struct rt_port_addr *addr)
{
	struct rt_discovery at = { .host = host };
	int err;

	*inventory = (struct rt_inventory){ .addr = *addr, .dev_index = -1 };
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

void rt_inventory_complete(struct rt_inventory *inventory)
{
	int err = 0;

	for (size_t i = 0; !rt_is_shortage(err) && i < RT_COUNT(rt_all_sources); i++)
		if (rt_all_sources[i]->query)
			err = rt_all_sources[i]->query(inventory);
	/* Any other error says that the kernel or the driver has no such counters. */
	rt_inventory_unlisted(inventory, rt_is_shortage(err) ? err : 0, NULL);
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
	uint64_t digest =
		RT_HASH_START ^ inventory->ifindex ^ (uint64_t)(inventory->error != 0) << 32;

	for (size_t i = 0; i < inventory->n_natives; i++)
		digest = rt_hash(digest, inventory->natives[i].name,
				 strlen(inventory->natives[i].name) + 1);
	return digest;
}
