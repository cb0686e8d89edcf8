/* With `make BPF=0`, this file takes the place of those that need libbpf. Nothing here opens. */
#include "libcore/source/mad_probe.h"
#include "libcore/source/rxe_probe.h"
#include "libcore/trace/tracer.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* The parameters are those of the real functions. Only an open or a close is ever called. */
/* clang-format off */
/* NOLINTBEGIN(misc-unused-parameters) */
int rt_mad_probe_open(struct rt_mad_probe **probe, size_t slots) { return -ENOSYS; }
void rt_mad_probe_close(struct rt_mad_probe *probe) {}
int rt_mad_probe_attach(struct rt_mad_probe *probe) { abort(); }
const char *rt_mad_probe_hooks(const struct rt_mad_probe *probe) { abort(); }
void *rt_mad_probe_claim(struct rt_mad_probe *probe, uint32_t tid) { abort(); }
void rt_mad_probe_release(struct rt_mad_probe *probe, const struct mad_slot *slot) { abort(); }

int rt_rxe_probe_open(struct rt_rxe_probe **probe) { return -ENOSYS; }
void rt_rxe_probe_close(struct rt_rxe_probe *probe) {}
int rt_rxe_probe_add(struct rt_rxe_probe *probe, uint32_t dev_index) { abort(); }
void rt_rxe_probe_remove(struct rt_rxe_probe *probe, uint32_t dev_index) { abort(); }
int rt_rxe_probe_read(const struct rt_rxe_probe *probe, uint32_t dev_index,
		      struct rxe_bytes *bytes) { abort(); }

int rt_tracer_open(struct rt_tracer **tracer, struct rt_host *host,
		   const struct rt_tracer_config *config) { return -ENOSYS; }
void rt_tracer_close(struct rt_tracer *tracer) {}
void rt_tracer_poll(struct rt_tracer *tracer, uint64_t deadline, rt_event_fn *fn,
		    void *context) { abort(); }
void rt_tracer_finish(struct rt_tracer *tracer, rt_event_fn *fn, void *context) { abort(); }
const char *rt_tracer_transport(const struct rt_tracer *tracer) { abort(); }
/* NOLINTEND(misc-unused-parameters) */
