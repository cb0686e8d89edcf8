#include "libcore/sample/timing.h"

#define POLLS_PER_PERIOD 50
#define MIN_JITTER_NS (100 * RT_US)
#define MAX_JITTER_NS RT_MS

bool rt_timing_too_uncertain(struct rt_uncertainties uncertainties, uint64_t dt_ns,
			     bool back_to_back)
{
	uint64_t less = MIN(uncertainties.last, uncertainties.now),
		 more = MAX(uncertainties.last, uncertainties.now);
	uint64_t usual = MIN(uncertainties.usual, less);
	/* At short intervals some jitter is the scheduler's, and no other read would escape it. */
	uint64_t jitter =
		back_to_back ? MAX(dt_ns / 2, 2 * MIN_JITTER_NS) : MAX(dt_ns / 10, MIN_JITTER_NS);

	if (dt_ns / 50 >= MAX_JITTER_NS)
		return more + less - 2 * usual > dt_ns / 50;
	jitter = MIN(jitter, MAX_JITTER_NS);
	/* Of two equally slow reads, one may have been held up before its value and one after. */
	return more - less > jitter || (!back_to_back && more - usual > 2 * jitter);
}

uint64_t rt_timing_usual(uint64_t usual, uint64_t uncertainty_ns)
{
	return usual && usual < uncertainty_ns ? usual + (uncertainty_ns - usual) / 32 :
						 uncertainty_ns;
}

void rt_refresh_observe(struct rt_refresh *refresh, bool moved, uint64_t now)
{
	uint64_t period = refresh->period_ns, since = now - refresh->edge;

	refresh->next_poll = now + period / POLLS_PER_PERIOD;
	if (!refresh->stamp) {
		refresh->stamp = refresh->edge = now;
	} else if (moved) {
		/*
		 * Our first reading came from the driver's previous refresh, but has the time
		 * of our read, so the first interval would be too short and its rate too high.
		 * Adding `shift` to all later stamps makes that interval one period. The shift
		 * is dropped if the next refresh comes within half a period.
		 */
		if (!refresh->edges && since < period)
			refresh->shift = period - since;
		else if (refresh->edges == 1 && since < period / 2)
			refresh->shift = 0;
		if (refresh->edges++ && since > period - period / 10)
			refresh->next_poll = now + period - period / 10;
		refresh->edge = now;
		refresh->stamp = MAX(refresh->stamp + 1, now + refresh->shift);
	} else if (since > period + period / 2) {
		/* A whole refresh has moved nothing, so the port was idle up to a period ago. */
		refresh->stamp = MAX(refresh->stamp, now + refresh->shift - period);
	}
}
