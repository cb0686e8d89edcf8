/*
 * Writes a trace in the shape of PyTorch's, with one event at the moment of a mark. The mark goes
 * through the same call as `rdmatop mark`, so that no process start lies between the two.
 */
#include <stdio.h>

#include "cmd/proc/marks.h"

int main(void)
{
	unsigned long long base = 1700000000 * RT_SEC, now = rt_clock(CLOCK_REALTIME) - base;

	if (marks_send("here", rt_now()))
		return 1;
	printf("{\"schemaVersion\": 1, \"traceEvents\": [\n"
	       " {\"name\": \"process_name\", \"ph\": \"M\", \"ts\": 0, \"pid\": \"Spans\", \"args\": {\"name\": \"]}\"}},\n"
	       " {\"dur\": 5, \"pid\": 7, \"ts\": %llu.%03llu, \"ph\": \"X\", \"name\": \"step\"}\n"
	       "], \"traceName\": \"t\", \"baseTimeNanoseconds\": %llu}\n",
	       now / 1000, now % 1000, base);
	return 0;
}
