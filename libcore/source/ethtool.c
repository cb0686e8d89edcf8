/* A netdev's own statistics, which is where RoCE's pause frames are counted. */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "libcore/source/source.h"

/*
 * The kernel writes as many entries as the device has at that moment, whatever was asked for, so
 * the buffers have room for more than any card has. Untouched pages cost nothing.
 */
#define MAX_STATS 65536

struct pause_stat {
	char name[ETH_GSTRING_LEN + 1];
	uint32_t position;
};

struct ethtool {
	int socket;
	unsigned ifindex;
	uint32_t n_stats; /* when `pause` was made; a new number of queues moves every position */
	struct pause_stat *pause;
	size_t n_pause;
	struct ethtool_stats *stats;
};

static void ethtool_free(struct ethtool *ethtool)
{
	if (!ethtool)
		return;
	rt_close(&ethtool->socket);
	free(ethtool->pause);
	free(ethtool->stats);
	free(ethtool);
}

/* Returns NULL, with errno set, on failure. */
static struct ethtool *ethtool_new(unsigned ifindex)
{
	struct ethtool *ethtool = calloc(1, sizeof(*ethtool));

	if (!ethtool)
		return NULL;
	ethtool->ifindex = ifindex;
	ethtool->stats = malloc(sizeof(*ethtool->stats) + MAX_STATS * sizeof(uint64_t));
	ethtool->socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (ethtool->socket >= 0 && ethtool->stats)
		return ethtool;
	ethtool_free(ethtool);
	return NULL;
}

static int ask(struct ethtool *ethtool, void *command)
{
	struct ifreq request = { .ifr_ifindex = (int)ethtool->ifindex };

	if (ioctl(ethtool->socket, SIOCGIFNAME, &request))
		return rt_errno();
	request.ifr_data = command;
	return ioctl(ethtool->socket, SIOCETHTOOL, &request) ? rt_errno() : 0;
}

static bool is_about_pause(const char *name)
{
	return strstr(name, "pause") || strstr(name, "pfc") || strstr(name, "xoff") ||
	       strcmp(name, "rx_discards_phy") == 0 ||
	       (strncmp(name, "rx_prio", 7) == 0 &&
		(strstr(name, "discard") || strstr(name, "marked")));
}

static int learn_names(struct ethtool *ethtool)
{
	struct ethtool_gstrings *strings =
		calloc(1, sizeof(*strings) + MAX_STATS * ETH_GSTRING_LEN);
	int err;

	if (!strings)
		return -ENOMEM;
	strings->cmd = ETHTOOL_GSTRINGS;
	strings->string_set = ETH_SS_STATS;
	err = ask(ethtool, strings);
	ethtool->n_pause = 0;
	for (uint32_t i = 0; !err && i < strings->len; i++) {
		struct pause_stat stat = { .position = i };

		memcpy(stat.name, &strings->data[i * ETH_GSTRING_LEN], ETH_GSTRING_LEN);
		if (!is_about_pause(stat.name))
			continue;
		err = RT_GROW(ethtool->pause, ethtool->n_pause);
		if (!err)
			ethtool->pause[ethtool->n_pause++] = stat;
	}
	ethtool->n_stats = err ? 0 : strings->len;
	free(strings);
	return err;
}

static int query(struct rt_inventory *inventory)
{
	struct ethtool *ethtool;
	int err;

	if (!inventory->ifindex)
		return 0;
	ethtool = ethtool_new(inventory->ifindex);
	if (!ethtool)
		return rt_errno();
	err = learn_names(ethtool);
	for (size_t i = 0; !err && i < ethtool->n_pause; i++)
		err = rt_inventory_add(inventory, &rt_source_ethtool, ethtool->pause[i].name, NULL);
	ethtool_free(ethtool);
	return err;
}

static int read_stats(struct rt_source_handle *handle, struct rt_read_group *group)
{
	struct ethtool *ethtool = handle->state;
	int err;

	if (!ethtool)
		ethtool = handle->state = ethtool_new(handle->port->inventory->ifindex);
	if (!ethtool)
		return rt_errno();
	err = ethtool->n_stats ? 0 : learn_names(ethtool);
	if (err)
		return err;
	/* Valgrind does not know that the kernel fills these in. */
	memset(ethtool->stats->data, 0, ethtool->n_stats * sizeof(uint64_t));
	*ethtool->stats = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS };
	err = ask(ethtool, ethtool->stats);
	if (!err && ethtool->stats->n_stats != ethtool->n_stats)
		err = learn_names(ethtool);
	if (!err && ethtool->stats->n_stats != ethtool->n_stats)
		err = -EAGAIN;
	for (size_t i = 0; !err && i < ethtool->n_pause; i++)
		rt_group_set(group, ethtool->pause[i].name,
			     ethtool->stats->data[ethtool->pause[i].position]);
	return err;
}

static void close_ethtool(struct rt_source_handle *handle)
{
	ethtool_free(handle->state);
}

const struct rt_source rt_source_ethtool = {
	.name = "ethtool",
	.label = "pause frames",
	.via = "ethtool",
	.cost = RT_COST_HOST_LOCK,
	.query = query,
	.read = read_stats,
	.close = close_ethtool,
};
