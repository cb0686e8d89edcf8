#include "libcore/store/pytorch_trace.h"

#include <math.h>

#define MAX_TOKEN_BYTES 128
#define MAX_DEPTH 1024
#define MAX_LEAD_NS ((int64_t)(60 * RT_SEC)) /* by which an event at ts <= 0 may lead the rest */

struct span {
	int64_t first_ns, last_ns;
	bool known;
};

struct scan {
	struct rt_pytorch_trace *trace;
	struct rt_input_buffer *input;
	rt_sink_fn *sink;
	void *context;
	const char *copied; /* the bytes before this have gone to the sink or the tail */
	char open_brackets[MAX_DEPTH];
	size_t depth, events_depth; /* events_depth is 0 outside the array of events */
	bool begun, past_events, expect_key;
	char key[24], text[24]; /* the latest key and string value, truncated */
	struct {
		double ts, dur;
		bool timed, metadata;
	} event;
	struct span after_base, at_base; /* of the events whose ts is above 0, and of the rest */
};

static int copy_scanned(struct scan *scan)
{
	size_t length = (size_t)(scan->input->at - scan->copied);
	struct rt_bytes *tail = &scan->trace->tail;
	const char *from = scan->copied;

	scan->copied = scan->input->at;
	if (!scan->past_events)
		return scan->sink(scan->context, from, length);
	if (tail->used + length > RT_TORCH_TAIL_MAX)
		return rt_input_complain(scan->input, "over %zu MiB follow its events",
					 RT_TORCH_TAIL_MAX >> 20);
	rt_put_bytes(tail, from, length);
	return tail->failed ? -ENOMEM : 0;
}

static inline int refill(struct scan *scan)
{
	int err;

	if (rt_likely(rt_input_left(scan->input) >= MAX_TOKEN_BYTES || scan->input->ended))
		return 0;
	err = copy_scanned(scan);
	if (!err)
		err = rt_input_need(scan->input, MAX_TOKEN_BYTES);
	scan->copied = scan->input->at;
	return err;
}

static int invalid(struct scan *scan)
{
	if (!rt_input_left(scan->input))
		return rt_input_complain(scan->input,
					 scan->begun ? "it is cut off" : "it is empty");
	return rt_input_complain(scan->input, "it is not a JSON trace (byte %llu)",
				 (unsigned long long)rt_input_offset(scan->input));
}

static bool in_event(const struct scan *scan)
{
	return scan->events_depth && scan->depth == scan->events_depth + 1;
}

static int scan_string(struct scan *scan)
{
	struct rt_input_buffer *input = scan->input;
	char *kept = scan->expect_key ? scan->key : scan->text;

	input->at++;
	memcpy(kept, input->at, MIN(sizeof(scan->key), rt_input_left(input) + 1));
	for (size_t length = 0;;) {
		char *start = input->at;
		int err;

		while (*input->at != '"' && *input->at != '\\' && *input->at)
			input->at++;
		length += (size_t)(input->at - start);
		if (*input->at == '"') {
			kept[MIN(length, sizeof(scan->key) - 1)] = '\0';
			break;
		}
		err = refill(scan);
		if (err || !*input->at || (*input->at == '\\' && !input->at[1]))
			return err ? err : invalid(scan);
		if (*input->at == '\\') {
			input->at += 2;
			length += 2;
		}
	}
	input->at++;
	return 0;
}

/* A time may be a number or a string. Only the base needs more precision than a double has. */
static void take_value(struct scan *scan, const char *text)
{
	if (scan->depth == 1 && strcmp(scan->key, "baseTimeNanoseconds") == 0) {
		long double base = strtold(text, NULL);

		scan->trace->base_ns = base > 0 && base < 0x1p63L ? (uint64_t)base : 0;
	} else if (!in_event(scan)) {
		return;
	} else if (strcmp(scan->key, "ts") == 0) {
		scan->event.ts = strtod(text, NULL);
		scan->event.timed = *text == '-' || (*text >= '0' && *text <= '9');
	} else if (strcmp(scan->key, "dur") == 0) {
		scan->event.dur = strtod(text, NULL);
	} else if (strcmp(scan->key, "ph") == 0) {
		scan->event.metadata = *text == 'M';
	}
}

static void widen(struct span *span, int64_t first_ns, int64_t last_ns)
{
	span->first_ns = span->known ? MIN(span->first_ns, first_ns) : first_ns;
	span->last_ns = span->known ? MAX(span->last_ns, last_ns) : last_ns;
	span->known = true;
}

static void end_event(struct scan *scan)
{
	double first = scan->event.ts * 1000, last = first + MAX(scan->event.dur, 0) * 1000;

	scan->trace->events++;
	if (scan->event.timed && !scan->event.metadata && fabs(first) < 0x1p62 &&
	    fabs(last) < 0x1p62)
		widen(first > 0 ? &scan->after_base : &scan->at_base, (int64_t)first,
		      (int64_t)last);
	memset(&scan->event, 0, sizeof(scan->event));
}

/*
 * The profiler gives a ts of 0 or less to an event whose time it has lost, which would stretch the
 * trace back by weeks. Such events count only in a trace that really begins at its base.
 */
static void set_times(const struct scan *scan)
{
	struct span span = scan->after_base;

	if (scan->at_base.known &&
	    (!span.known || span.first_ns <= scan->at_base.first_ns + MAX_LEAD_NS))
		widen(&span, scan->at_base.first_ns, scan->at_base.last_ns);
	scan->trace->first_ns = span.first_ns;
	scan->trace->last_ns = span.last_ns;
	scan->trace->timed = span.known;
}

static int scan_bracket(struct scan *scan, char c)
{
	if (c == '{' || c == '[') {
		if (scan->depth == MAX_DEPTH)
			return invalid(scan);
		if (c == '[' && !scan->past_events && !scan->events_depth &&
		    (!scan->depth || (scan->depth == 1 && strcmp(scan->key, "traceEvents") == 0)))
			scan->events_depth = scan->depth + 1;
		scan->open_brackets[scan->depth++] = c;
	} else if (!scan->depth || scan->open_brackets[scan->depth - 1] != (c == '}' ? '{' : '[')) {
		return invalid(scan);
	} else {
		if (in_event(scan))
			end_event(scan);
		if (scan->depth-- == scan->events_depth) {
			int err = copy_scanned(scan);

			if (err)
				return err;
			scan->events_depth = 0;
			scan->past_events = true;
		}
	}
	scan->expect_key = c == '{';
	scan->input->at++;
	return 0;
}

static int scan_token(struct scan *scan)
{
	struct rt_input_buffer *input = scan->input;
	char c = *input->at;
	size_t length;
	int err;

	if (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
		input->at++;
		return 0;
	}
	if (!scan->depth && (scan->begun || (c != '{' && c != '[')))
		return invalid(scan);
	scan->begun = true;
	if (c == '{' || c == '[' || c == '}' || c == ']')
		return scan_bracket(scan, c);
	if (c == ',' || c == ':') {
		scan->expect_key = c == ',' && scan->open_brackets[scan->depth - 1] == '{';
		input->at++;
		return 0;
	}
	if (c == '"') {
		err = scan_string(scan);
		if (!err && !scan->expect_key)
			take_value(scan, scan->text);
		return err;
	}
	for (length = 0; input->at[length] > ' ' && !strchr(",]}\"[{:", input->at[length]);)
		length++;
	if (!length || scan->expect_key)
		return invalid(scan);
	take_value(scan, input->at);
	input->at += length;
	return 0;
}

int rt_pytorch_trace_copy(struct rt_pytorch_trace *trace, struct rt_input_buffer *input,
			  rt_sink_fn *sink, void *context)
{
	struct scan scan = { trace, input, sink, context };
	int err = rt_input_need(input, MAX_TOKEN_BYTES);

	*trace = (struct rt_pytorch_trace){ 0 };
	if (!err && strncmp(input->at, "\xef\xbb\xbf", 3) == 0)
		input->at += 3;
	scan.copied = input->at;
	while (!err && !(err = refill(&scan)) && rt_input_left(input))
		err = scan_token(&scan);
	if (!err && (scan.depth || !scan.begun))
		err = invalid(&scan);
	if (!err && !scan.past_events)
		err = rt_input_complain(input, "it has no traceEvents");
	set_times(&scan);
	return err ? err : copy_scanned(&scan);
}
