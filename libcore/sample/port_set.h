/* The sampler's readers, kept in step with the devices that exist. */
#pragma once

#include "libcore/sample/name_query.h"
#include "libcore/sample/reader.h"
#include "libcore/sample/sampler.h"

struct rt_sampled_port {
	struct rt_reader reader;
	uint64_t digest; /* of its inventory */
	bool started, leaving;
	enum rt_end end;	    /* why it is leaving */
	char old_name[RT_NAME_MAX]; /* set until a rename has been announced */

	/* The merger's own. */
	bool announced, has_sample, ended;
	bool late; /* its latest sample was late */
	uint32_t faults_seen;
	uint64_t last_tick, last_mono;
};

struct rt_sampled_ports {
	struct rt_sampled_port **all;
	size_t count;
};

struct rt_port_set {
	struct rt_host *host;
	struct rt_sampler_config config;
	struct rt_schedule schedule;
	enum rt_reader_cmd command;	 /* what a new reader is told */
	struct rt_sampled_ports ports;	 /* in natural order */
	struct rt_sampled_ports retired; /* told to stop, and not yet joined */
	struct rt_known_device *devices;
	size_t n_devices;
	size_t audited; /* counts rescans, to choose the device that each checks for changes */
	struct rt_card_sem *cards;
	struct rt_fifo_sem in_flight; /* limits the reads on the whole host */
	size_t max_in_flight;
	struct rt_probes probes;
	uint32_t generations;
	struct rt_name_queries queries;
	struct rt_port_addrs returning; /* selected ports that have left to be described anew */
	int error;	   /* the latest reason for which a selected port could not be taken on */
	bool error_is_old; /* the next rescan replaces `error`, even with 0 */
	bool newcomers;	   /* a device has appeared, and is taken on at the next rescan */
};

int rt_port_set_open(struct rt_port_set *port_set, struct rt_host *host,
		     const struct rt_sampler_config *config);
/* Adds new ports, and marks the ports that are renamed or leaving. */
void rt_port_set_rescan(struct rt_port_set *port_set);
void rt_port_set_command(struct rt_port_set *port_set, enum rt_reader_cmd command);
/* Takes a port out of the set. Its rt_port stays valid until the next rescan. */
void rt_port_set_retire(struct rt_port_set *port_set, size_t index);
struct rt_sampled_port *rt_port_set_find(const struct rt_port_set *port_set,
					 const struct rt_port *port);
int rt_port_set_close(struct rt_port_set *port_set, uint64_t deadline, rt_stuck_fn *stuck,
		      void *context);

/* In sampled_port.c: one port's reader, from its inventory to its end. */
int rt_sampled_port_create(struct rt_port_set *port_set, const struct rt_port_addr *addr,
			   struct rt_sampled_port **sampled);
/* Waits until `deadline` for the port to name its counters, and plans how to read them. */
int rt_sampled_port_plan(struct rt_port_set *port_set, struct rt_sampled_port *sampled,
			 uint64_t deadline);
int rt_sampled_port_start(struct rt_port_set *port_set, struct rt_sampled_port *sampled);
/* Gives up the port's share of the probes, and tells its reader to stop. */
void rt_sampled_port_stop(struct rt_sampled_port *sampled);
int rt_sampled_port_destroy(struct rt_sampled_port *sampled, uint64_t deadline);
void rt_card_sems_free(struct rt_port_set *port_set);

/* In fault.c: gives one item for each error, the first time that it keeps counters unread. */
bool rt_sampled_port_fault(struct rt_sampled_port *sampled, struct rt_item *item);
