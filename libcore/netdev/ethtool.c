/* The statistics of a netdev's driver, as `ethtool -S` shows them. A RoCE cable's faults are here.
 */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "libcore/source/source.h"

/*
 * The kernel writes as many entries as the device has at that moment, whatever was asked for, so
 * the buffers have room for more than any card has. Untouched pages cost nothing.
 */
#define MAX_STATS 65536
#define CLASH_PREFIX "ethtool_"
#define TRIES 2

struct ethtool {
	int socket;
	struct ethtool_gstrings *strings;
	struct ethtool_stats *stats;
	uint64_t digests[RT_MAX_LEGS]; /* of each leg's latest names */
};

static void ethtool_free(struct ethtool *ethtool)
{
	if (!ethtool)
		return;
	rt_close(&ethtool->socket);
	free(ethtool->strings);
	free(ethtool->stats);
	free(ethtool);
}

/* Returns NULL, with errno set, on failure. */
static struct ethtool *ethtool_new(const struct rt_inventory *inventory)
{
	struct ethtool *ethtool = calloc(1, sizeof(*ethtool));

	if (!ethtool)
		return NULL;
	memcpy(ethtool->digests, inventory->all_names_digest, sizeof(ethtool->digests));
	ethtool->strings = calloc(1, sizeof(*ethtool->strings) + MAX_STATS * ETH_GSTRING_LEN);
	ethtool->stats = calloc(1, sizeof(*ethtool->stats) + MAX_STATS * sizeof(uint64_t));
	ethtool->socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (ethtool->socket >= 0 && ethtool->strings && ethtool->stats)
		return ethtool;
	ethtool_free(ethtool);
	return NULL;
}

static int ask(const struct ethtool *ethtool, unsigned ifindex, void *command)
{
	struct ifreq request = { .ifr_ifindex = (int)ifindex };

	if (ioctl(ethtool->socket, SIOCGIFNAME, &request))
		return rt_errno();
	request.ifr_data = command;
	return ioctl(ethtool->socket, SIOCETHTOOL, &request) ? rt_errno() : 0;
}

static int fetch_names(struct ethtool *ethtool, unsigned ifindex, uint64_t *digest)
{
	struct ethtool_gstrings *strings = ethtool->strings;
	int err;

	*strings = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS };
	err = ask(ethtool, ifindex, strings);
	*digest = rt_hash(RT_HASH_START, strings->data, (size_t)strings->len * ETH_GSTRING_LEN);
	return err;
}

static const char *name_at(const struct ethtool *ethtool, size_t position,
			   char name[ETH_GSTRING_LEN + 1])
{
	name[ETH_GSTRING_LEN] = '\0';
	return memcpy(name, &ethtool->strings->data[position * ETH_GSTRING_LEN], ETH_GSTRING_LEN);
}

static bool is_catalogued(const char *name)
{
	const struct rt_class_entry *entry = rt_catalogue_entry(name);

	return entry && entry->ethtool && rt_base_name(name) == name;
}

/* A card has thousands of statistics, most of them for the queues of its ordinary traffic. */
static bool is_kept(const struct rt_inventory *inventory, const char *name)
{
	bool ethernet = rt_same(inventory->link_layer, "Ethernet");

	if (inventory->addr.links.shares_cable || !(ethernet || inventory->wishes.quality))
		return false;
	if (!ethernet)
		return is_catalogued(name) && rt_catalogue_entry(name)->in_format_2;
	return is_catalogued(name) || strstr(name, "pause") || strstr(name, "pfc") ||
	       strstr(name, "xoff");
}

static uint64_t digest_of_kept(const struct rt_inventory *inventory, const struct ethtool *ethtool)
{
	uint64_t digest = RT_HASH_START;
	char name[ETH_GSTRING_LEN + 1];

	for (size_t i = 0; i < ethtool->strings->len; i++)
		if (is_kept(inventory, name_at(ethtool, i, name)))
			digest = rt_hash(digest, name, strlen(name) + 1);
	return digest;
}

static int add_name(struct rt_inventory *inventory, size_t leg, const char *key)
{
	char name[sizeof(CLASH_PREFIX) + ETH_GSTRING_LEN], full_name[RT_NAME_MAX],
		full_key[RT_NAME_MAX];
	const struct rt_driver_counter *taken;
	bool clashes;

	if (!inventory->wishes.names && !is_kept(inventory, key))
		return 0;
	/* Such as rx_bytes, which here is the netdev's own traffic. */
	taken = rt_inventory_find(inventory, key);
	clashes = !is_catalogued(key) && (rt_catalogue_knows(key) || taken);
	stpcpy(stpcpy(name, clashes ? CLASH_PREFIX : ""), key);
	if (strchr(key, ':') ||
	    !(is_kept(inventory, key) || rt_inventory_wishes_for(inventory, leg, name)))
		return 0;
	/* A bond's legs share the card's PCIe link, whose events must not count once for each. */
	if (strstr(key, "_pci_"))
		return rt_inventory_add(
			inventory, &rt_source_ethtool, name,
			&(struct rt_counter_file){ rt_leg_name(inventory, leg, key, full_key) });
	return rt_inventory_add(
		inventory, &rt_source_ethtool, rt_leg_name(inventory, leg, name, full_name),
		&(struct rt_counter_file){ rt_leg_name(inventory, leg, key, full_key) });
}

static int query(struct rt_inventory *inventory)
{
	struct ethtool *ethtool;
	char name[ETH_GSTRING_LEN + 1];
	int err = 0;

	if (!inventory->ifindex[0] || !inventory->wishes.optional)
		return 0;
	ethtool = ethtool_new(inventory);
	if (!ethtool)
		return rt_errno();
	for (size_t leg = 0; !err && leg < inventory->addr.links.n_legs; leg++) {
		err = fetch_names(ethtool, inventory->ifindex[leg],
				  &inventory->all_names_digest[leg]);
		inventory->kept_names_digest[leg] = digest_of_kept(inventory, ethtool);
		for (size_t i = 0; !err && i < ethtool->strings->len; i++)
			err = add_name(inventory, leg, name_at(ethtool, i, name));
	}
	ethtool_free(ethtool);
	return err;
}

static void describe(const struct rt_inventory *inventory, const struct rt_driver_counter *native,
		     struct rt_counter *counter)
{
	/* On InfiniBand they are read only on request, and so must not change what a sum means. */
	if (rt_class_has_sum(counter->class) && !rt_same(inventory->link_layer, "Ethernet"))
		counter->class = RT_CLASS_QUALITY;
	if (!is_catalogued(rt_base_name(native->name)))
		*counter = rt_plain_counter(native->name);
}

/*
 * Values come without names, and a change of PFC moves them without changing their number. So they
 * count only if the names are the same after the call as they were before it.
 */
static int fetch_values(struct rt_source_handle *handle, size_t leg)
{
	const struct rt_inventory *inventory = handle->port->inventory;
	struct ethtool *ethtool = handle->state;

	for (int tries = 0; tries < TRIES; tries++) {
		uint64_t before = ethtool->digests[leg];
		int err;

		*ethtool->stats = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS };
		err = ask(ethtool, inventory->ifindex[leg], ethtool->stats);
		if (!err)
			err = fetch_names(ethtool, inventory->ifindex[leg], &ethtool->digests[leg]);
		if (err || (ethtool->digests[leg] == before &&
			    ethtool->stats->n_stats == ethtool->strings->len))
			return err;
		if (digest_of_kept(inventory, ethtool) != inventory->kept_names_digest[leg])
			handle->port->outdated = true;
	}
	return -EAGAIN;
}

static int read_stats(struct rt_source_handle *handle, struct rt_read_group *group)
{
	const struct rt_inventory *inventory = handle->port->inventory;
	char name[ETH_GSTRING_LEN + 1], key[RT_NAME_MAX];
	struct ethtool *ethtool = handle->state;
	int err = 0;

	if (!ethtool && !(ethtool = handle->state = ethtool_new(inventory)))
		return rt_errno();
	for (size_t leg = 0; !err && leg < inventory->addr.links.n_legs; leg++) {
		err = fetch_values(handle, leg);
		for (size_t i = 0; !err && i < ethtool->stats->n_stats; i++)
			rt_group_set(group,
				     rt_leg_name(inventory, leg, name_at(ethtool, i, name), key),
				     ethtool->stats->data[i]);
	}
	return err;
}

static void close_ethtool(struct rt_source_handle *handle)
{
	ethtool_free(handle->state);
}

const struct rt_source rt_source_ethtool = {
	.name = "ethtool",
	.label = "the netdev driver's statistics",
	.via = "ethtool",
	.cost = RT_COST_HOST_LOCK,
	.query = query,
	.describe = describe,
	.read = read_stats,
	.close = close_ethtool,
};
