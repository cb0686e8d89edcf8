/* The sampler's readers, kept in step with the devices that exist. */
#pragma once

#include "libcore/sample/name_query.h"
#include "libcore/sample/reader.h"
#include "libcore/sample/sampler.h"

struct rt_member {
	struct rt_reader reader;
	uint64_t digest; /* of its inventory */
	bool uncounted;	 /* it wants Soft-RoCE's bytes, and cannot have them */
	bool started, leaving, vanished;
	char old_name[RT_NAME_MAX]; /* set until a rename has been announced */

	/* The merger's own. */
	bool announced, sampled, ended;
	bool late; /* its latest sample was */
	uint32_t faults_seen;
	uint64_t last_tick, last_mono;
};

struct rt_members {
	struct rt_member **all;
	size_t count;
};

struct rt_crew {
	struct rt_host *host;
	struct rt_sampler_config config;
	struct rt_schedule schedule;
	enum rt_order order; /* what a new reader is told */
	struct rt_nursery *nursery;
	struct rt_members members; /* in natural order */
	struct rt_members retired; /* told to stop, and not yet joined */
	struct rt_known_device *devices;
	size_t n_devices, audited;
	struct rt_card_gate *cards;
	struct rt_gate in_flight;
	size_t in_flight_most;
	struct rt_mad_probe *mad;
	struct rt_rxe_probe *rxe;
	int mad_error, rxe_error; /* why there is no probe */
	uint32_t generations;
	struct rt_name_queries queries;
	struct rt_sites returning; /* selected ports that have left to be described anew */
	int error;	/* the latest reason for which a selected port could not be taken on */
	bool newcomers; /* a device has appeared, and is taken on at the next rescan */
};

int rt_crew_open(struct rt_crew *crew, struct rt_host *host,
		 const struct rt_sampler_config *config);
/* Adds members, and marks those that are renamed or leaving. */
void rt_crew_rescan(struct rt_crew *crew);
void rt_crew_order(struct rt_crew *crew, enum rt_order order);
/* Its port stays valid until the next rescan. */
void rt_crew_retire(struct rt_crew *crew, size_t index);
struct rt_member *rt_crew_find(const struct rt_crew *crew, const struct rt_port *port);
void rt_crew_explain(const struct rt_crew *crew, const struct rt_member *member, char *text,
		     size_t size);
int rt_crew_close(struct rt_crew *crew, uint64_t deadline, rt_stuck_fn *stuck, void *context);

/* In member.c: one port's reader, from its inventory to its end. */
int rt_member_create(struct rt_crew *crew, const struct rt_site *site, struct rt_member **member);
int rt_member_start(struct rt_crew *crew, struct rt_member *member);
/* Gives up its share of the probes, and tells its reader to stop. */
void rt_member_stop(struct rt_crew *crew, struct rt_member *member);
int rt_member_destroy(struct rt_member *member, uint64_t deadline);
bool rt_member_reads_pma(const struct rt_member *member);
void rt_card_gates_free(struct rt_crew *crew);

/* In fault.c: one item for each error, the first time that it keeps counters from being read. */
bool rt_member_fault(struct rt_member *member, struct rt_item *item);
