#include "libcore/source/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/*
 * The kernel writes as many entries as the device has at that moment, whatever was asked for, so
 * the buffers have room for more than any card has. Pages that it does not touch cost nothing.
 */
#define MAX_STATS 65536

struct pause_stat {
	char name[ETH_GSTRING_LEN + 1];
	uint32_t position;
};

struct rt_ethtool {
	int socket;
	unsigned ifindex;
	uint32_t n_stats; /* when `pause` was made; changing the number of queues moves them all */
	struct pause_stat *pause;
	size_t n_pause;
	struct ethtool_stats *stats;
};

int rt_ethtool_open(struct rt_ethtool **out, unsigned ifindex)
{
	struct rt_ethtool *ethtool = calloc(1, sizeof(*ethtool));
	int err;

	if (!ethtool)
		return -ENOMEM;
	ethtool->ifindex = ifindex;
	ethtool->stats = malloc(sizeof(*ethtool->stats) + MAX_STATS * sizeof(uint64_t));
	ethtool->socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (ethtool->socket < 0 || !ethtool->stats) {
		err = rt_errno();
		rt_ethtool_close(ethtool);
		return err;
	}
	*out = ethtool;
	return 0;
}

void rt_ethtool_close(struct rt_ethtool *ethtool)
{
	if (!ethtool)
		return;
	if (ethtool->socket >= 0)
		close(ethtool->socket);
	free(ethtool->pause);
	free(ethtool->stats);
	free(ethtool);
}

static int ask(struct rt_ethtool *ethtool, void *command)
{
	struct ifreq request = { .ifr_ifindex = (int)ethtool->ifindex };

	if (ioctl(ethtool->socket, SIOCGIFNAME, &request))
		return rt_errno();
	request.ifr_data = command;
	return ioctl(ethtool->socket, SIOCETHTOOL, &request) ? rt_errno() : 0;
}

bool rt_ethtool_gives(const char *name)
{
	return strstr(name, "pause") || strstr(name, "pfc") || strstr(name, "xoff") ||
	       strcmp(name, "rx_discards_phy") == 0 ||
	       (strncmp(name, "rx_prio", 7) == 0 &&
		(strstr(name, "discard") || strstr(name, "marked")));
}

static int learn_names(struct rt_ethtool *ethtool)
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
		if (!rt_ethtool_gives(stat.name))
			continue;
		err = RT_GROW(ethtool->pause, ethtool->n_pause);
		if (!err)
			ethtool->pause[ethtool->n_pause++] = stat;
	}
	ethtool->n_stats = err ? 0 : strings->len;
	free(strings);
	return err;
}

int rt_ethtool_pause(struct rt_ethtool *ethtool, bool values, rt_ethtool_fn *fn, void *context)
{
	struct ethtool_stats *stats = ethtool->stats;
	int err = 0;

	*stats = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS };
	if (values)
		err = ask(ethtool, stats);
	if (!err && (!values || stats->n_stats != ethtool->n_stats))
		err = learn_names(ethtool);
	if (!err && values && stats->n_stats != ethtool->n_stats)
		err = -EAGAIN;
	for (size_t i = 0; !err && i < ethtool->n_pause; i++)
		err = fn(context, ethtool->pause[i].name,
			 values ? stats->data[ethtool->pause[i].position] : 0);
	return err;
}
