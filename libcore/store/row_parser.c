#include "libcore/store/row_parser.h"

#include <ctype.h>
#include <jansson.h>

#define BOM "\xef\xbb\xbf"

#define complain(fields, format, ...)                                                              \
	rt_feed_complain((fields)->feed, "line %llu: " format, (unsigned long long)(fields)->line, \
			 ##__VA_ARGS__)

void rt_fields_init(struct rt_fields *fields, struct rt_feed *feed, const char *const *names,
		    size_t n_names)
{
	*fields = (struct rt_fields){
		.feed = feed, .names = names, .n_names = n_names, .next_line = 1
	};
	for (size_t i = 0; i < n_names; i++)
		fields->lengths[i] = strlen(names[i]);
}

static int position_of(const struct rt_fields *fields, const char *name)
{
	for (size_t i = 0; i < fields->n_names; i++)
		if (strcmp(fields->names[i], name) == 0)
			return (int)i;
	return -1;
}

/* Undoes the writer's escapes, in place. In JSON they stand only for bytes that are not UTF-8. */
static void unescape(char *text, bool json)
{
	static const char letters[] = "tnr\\", meanings[] = "\t\n\r\\";
	char *to = text;

	for (const char *at = text; *at; at++) {
		const char *letter = *at == '\\' && at[1] && !json ? strchr(letters, at[1]) : NULL;

		if (letter) {
			*to++ = meanings[letter - letters];
			at++;
		} else if (*at == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
			   isxdigit((unsigned char)at[3]) && (!json || at[2] >= '8')) {
			*to++ = (char)strtoul((char[]){ at[2], at[3], 0 }, NULL, 16);
			at += 3;
		} else {
			*to++ = *at;
		}
	}
	*to = '\0';
}

static inline char *skip_space(struct rt_fields *fields, char *at)
{
	for (; rt_unlikely(*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'); at++)
		fields->next_line += *at == '\n';
	return at;
}

/* `at` is the opening quote. Terminates the text in place; returns what follows it, or NULL. */
static char *json_string_at(char *at)
{
	char *end = at + 1;
	bool escaped = false;
	json_t *string;

	for (;; end += 2, escaped = true) {
		while (*end != '"' && *end != '\\' && (unsigned char)*end >= ' ')
			end++;
		if (*end != '\\' || !end[1])
			break;
	}
	if (*end != '"')
		return NULL;
	if (escaped) {
		string = json_loadb(at, (size_t)(end + 1 - at), JSON_DECODE_ANY, NULL);
		if (!string)
			return NULL;
		memcpy(at + 1, json_string_value(string), json_string_length(string) + 1);
		json_decref(string);
		unescape(at + 1, true);
	}
	*end = '\0';
	return end + 1;
}

/* An array or object that someone has added as a field. */
static char *skip_nested(struct rt_fields *fields, char *at)
{
	for (unsigned depth = 0; at && *at;) {
		at = skip_space(fields, at);
		if (*at == '"') {
			at = json_string_at(at);
			continue;
		}
		depth += (unsigned)((*at == '[' || *at == '{') - (*at == ']' || *at == '}'));
		at += *at != '\0';
		if (!depth)
			return at;
	}
	return NULL;
}

/* Rows repeat their keys in order, so the first guess is nearly always right. */
static char *json_key(struct rt_fields *fields, char *at, size_t place, int *position)
{
	int guess = fields->keys[place % RT_FIELDS_MAX];
	char *end;

	if (guess >= 0 && fields->feed->end - at > (ptrdiff_t)fields->lengths[guess] + 1 &&
	    at[fields->lengths[guess] + 1] == '"' &&
	    memcmp(at + 1, fields->names[guess], fields->lengths[guess]) == 0) {
		*position = guess;
		return at + fields->lengths[guess] + 2;
	}
	end = json_string_at(at);
	if (end)
		*position = fields->keys[place % RT_FIELDS_MAX] = position_of(fields, at + 1);
	return end;
}

/* Returns what follows the value's comma or closing brace, which goes to `closer`; or NULL. */
static char *json_value(struct rt_fields *fields, char *at, struct rt_field *field, char *closer)
{
	char *end = at;

	*field = (struct rt_field){ at, true };
	if (*at == '"') {
		field->text++;
		end = json_string_at(at);
	} else if (*at == '[' || *at == '{') {
		end = skip_nested(fields, at);
	} else {
		while (*end > ' ' && *end != ',' && *end != '}')
			end++;
		if (end - at == 4 && memcmp(at, "null", 4) == 0)
			field->text = NULL;
	}
	if (!end || end == at)
		return NULL;
	at = skip_space(fields, end);
	*closer = *at;
	if (*closer != ',' && *closer != '}')
		return NULL;
	*end = '\0';
	return at + 1;
}

static int json_row(struct rt_fields *fields)
{
	struct rt_feed *feed = fields->feed;
	char *at = feed->at + 1, closer = ',';

	for (size_t place = 0; at && closer == ','; place++) {
		struct rt_field other;
		int position = -1;

		at = skip_space(fields, at);
		at = *at == '"' ? json_key(fields, at, place, &position) : NULL;
		at = at ? skip_space(fields, at) : NULL;
		at = at && *at == ':' ? skip_space(fields, at + 1) : NULL;
		if (at)
			at = json_value(fields, at,
					position < 0 ? &other : &fields->values[position], &closer);
	}
	if (at && (size_t)(at - feed->at) <= RT_ROW_MAX) {
		feed->at = at;
		return 1;
	}
	if (at || (rt_feed_left(feed) >= RT_ROW_MAX && !memchr(feed->at, '}', RT_ROW_MAX)))
		return complain(fields, "a row is longer than %zu KiB", RT_ROW_MAX >> 10);
	return complain(fields, "this row is cut off, or is not valid JSON");
}

static size_t split(char *line, char **parts)
{
	size_t count = 0;

	while (line && count < RT_FIELDS_MAX)
		parts[count++] = strsep(&line, "\t");
	return count + (line != NULL);
}

static bool take_header(struct rt_fields *fields, char **parts, size_t count)
{
	size_t known = 0;

	/* A row could hold one of the names as a value, but not three. */
	if (fields->n_columns && isdigit((unsigned char)parts[0][0]))
		return false;
	for (size_t i = 0; i < count; i++)
		known += position_of(fields, parts[i]) >= 0;
	for (size_t i = 0; known >= 3 && i < count; i++)
		fields->columns[i] = position_of(fields, parts[i]);
	if (known >= 3)
		fields->n_columns = count;
	return known >= 3;
}

/* Returns 0 for a header. */
static int text_row(struct rt_fields *fields)
{
	struct rt_feed *feed = fields->feed;
	char *line = feed->at, *end = strchrnul(line, '\n'), *parts[RT_FIELDS_MAX];
	bool whole = *end == '\n';
	size_t count;

	if ((size_t)(end - line) >= RT_ROW_MAX)
		return complain(fields, "a line is longer than %zu KiB", RT_ROW_MAX >> 10);
	if (!whole && end < feed->end)
		return complain(fields,
				"there is a NUL byte: this is binary or UTF-16, not UTF-8 text");
	feed->at = end + whole;
	fields->next_line++;
	while (end > line && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
		end--;
	*end = '\0';
	if (strchr(line, '\r'))
		return complain(fields, "there is a CR without LF; lines must end in LF or CRLF");
	count = split(line, parts);
	if (count > RT_FIELDS_MAX)
		return complain(fields, "there are more than %d fields", RT_FIELDS_MAX);
	if (take_header(fields, parts, count))
		return 0;
	if (!fields->n_columns && count > 2)
		return complain(
			fields,
			"'%.60s' begins no header; is that missing, or are its names quoted, padded or in capitals?",
			line);
	if (!fields->n_columns || count == 1)
		return complain(fields,
				"'%s%.60s' is neither JSON nor tab-separated under a header",
				fields->prefix_line == fields->line ? fields->prefix : "", line);
	if (count != fields->n_columns)
		return complain(fields,
				"the header has %zu fields and this line %zu: is it cut off?",
				fields->n_columns, count);
	if (!whole && fields->columns[count - 1] < (int)fields->n_names - 2)
		return complain(fields, "the last line has no end, and may be cut off");
	for (size_t i = 0; i < count; i++) {
		bool unknown = strcmp(parts[i], "-") == 0;

		if (strchr(parts[i], '\\'))
			unescape(parts[i], false);
		if (fields->columns[i] >= 0)
			fields->values[fields->columns[i]] =
				(struct rt_field){ unknown ? NULL : parts[i], true };
	}
	return 1;
}

/* Steps over one thing that is no part of a row. Returns false at a row, or at the end. */
static bool skip_filler(struct rt_fields *fields)
{
	struct rt_feed *feed = fields->feed;
	size_t word;

	if (*feed->at == '{' || feed->at == feed->end)
		return false;
	if (*feed->at == '[' || (*feed->at == ']' && fields->depth)) {
		fields->depth += *feed->at++ == '[' ? 1U : -1U;
		return true;
	}
	if (strchr(fields->depth ? " \t\r\n," : " \t\r\n", *feed->at) && *feed->at) {
		fields->next_line += *feed->at++ == '\n';
		return true;
	}
	word = strncmp(feed->at, BOM, 3) == 0 ? 3 : strcspn(feed->at, " \t\n\"");
	if (strncmp(feed->at, BOM, 3) != 0 &&
	    (!word || feed->at[word - 1] != ':' || feed->at[word] != ' '))
		return false;
	rt_copy(fields->prefix, MIN(word + 2, sizeof(fields->prefix)), feed->at);
	fields->prefix_line = feed->at[word - 1] == ':' ? fields->next_line : 0;
	feed->at += word;
	return true;
}

int rt_fields_next(struct rt_fields *fields)
{
	struct rt_feed *feed = fields->feed;
	int got = 0;

	memset(fields->values, 0, fields->n_names * sizeof(*fields->values));
	while (!got) {
		int err = rt_feed_need(feed, RT_ROW_MAX + 1);

		if (err)
			return err;
		if (rt_unlikely(*feed->at != '{' && rt_feed_at_gzip(feed))) {
			got = rt_feed_enter_gzip(feed);
			continue;
		}
		if (skip_filler(fields))
			continue;
		fields->line = fields->next_line;
		if (feed->at == feed->end)
			return fields->depth ? complain(fields, "the array of rows is cut off") : 0;
		fields->json = *feed->at == '{';
		got = fields->json ? json_row(fields) : text_row(fields);
	}
	return got;
}
