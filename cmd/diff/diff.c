#include <sys/stat.h>

#include "cmd/commands.h"
#include "cmd/diff/changes.h"
#include "cmd/output/file_lock.h"
#include "cmd/proc/child.h"
#include "cmd/stream/recording_inputs.h"
#include "libcore/analysis/snapshot_builder.h"
#include "libcore/util/name_list.h"

struct diff_options {
	bool all, update;
};

#define AT(member) offsetof(struct diff_options, member)

static const struct option_spec own_options[] = {
	{ 0, "all", NULL, "also the counters that did not move", OPTION_FLAG, AT(all) },
	{ 0, "update", NULL, "then replace the snapshot with the present one", OPTION_FLAG,
	  AT(update) },
};

struct diff {
	const struct options *options;
	const struct diff_options *own;
	struct rows rows;
	struct rt_snapshot before, after;
	bool same_hosts, damaged;
	bool recording; /* the last file was one */
};

static int take(struct diff *diff, struct rt_snapshot *snapshot, bool allow_no_match)
{
	return snapshot_take(snapshot, diff->options,
			     (struct snapshot_request){ &diff->rows.conditions, changes_fields,
							allow_no_match });
}

static int replay(struct diff *diff, struct rt_snapshot_builder builder, const char *path,
		  struct rt_input_buffer *input)
{
	struct inputs inputs;
	struct rt_item item;

	inputs_adopt(&inputs, diff->options, &path, input);
	inputs.conditions = &diff->rows.conditions;
	while (inputs_next(&inputs, &item)) {
		int err = rt_snapshot_builder_add(&builder, &item);

		if (err == -EEXIST)
			inputs.status = refuse_same_hostname(item.port->host);
		else if (err == -E2BIG)
			inputs.status = input_failure(&inputs.input, path,
						      rt_snapshot_too_large(&inputs.input));
		else
			die_on_oom(err);
	}
	inputs_close(&inputs);
	rt_snapshot_builder_free(&builder);
	diff->damaged |= inputs.damaged;
	return inputs.status;
}

/* Gives the file's newest values, or for a recording that is `alone` also its oldest. */
static int load(struct diff *diff, struct rt_snapshot *snapshot, const char *path, bool alone)
{
	struct rt_input_buffer input;
	int err = rt_input_open(&input, path), status;

	if (!err)
		err = rt_input_need(&input, 1);
	diff->recording = !err && rt_is_recording(&input);
	if (diff->recording && alone) {
		status = replay(diff, rt_snapshot_builder_for(&diff->before, &diff->after), path,
				&input);
		rt_snapshot_finish(&diff->after);
	} else if (diff->recording) {
		status = replay(diff, rt_snapshot_builder_for(NULL, snapshot), path, &input);
	} else {
		err = err ? err : rt_snapshot_read(snapshot, &input);
		status = err ? input_failure(&input, path, err) : EXIT_OK;
		if (err == -ENOENT && !strpbrk(path, "./"))
			log_info("if that is a command, it goes after --");
	}
	rt_snapshot_finish(snapshot);
	rt_input_close(&input);
	return status;
}

/* A name may be that of a port which has since gone, or has only now come. */
static int check_ports(const struct diff *diff)
{
	const struct rt_snapshot *both[] = { &diff->after, &diff->before };
	struct rt_port_addrs addrs = { 0 };
	int status;

	for (size_t side = 0; diff->options->ports && side < RT_COUNT(both); side++) {
		for (size_t i = 0; i < both[side]->n_ports; i++) {
			XGROW(addrs.addrs, addrs.count);
			addrs.addrs[addrs.count++] = rt_port_addr_of(&both[side]->ports[i]->port);
		}
	}
	status = check_selection(diff->options, &addrs);
	free(addrs.addrs);
	return status;
}

static int compare(struct diff *diff)
{
	int status = check_ports(diff);

	if (!status)
		status = changes_begin(&diff->rows, (const struct rt_snapshot *[]){
							    &diff->before, &diff->after, NULL });
	return status ? status :
			changes_put(&diff->rows, &diff->before, &diff->after,
				    (struct changes_config){ .all = diff->own->all,
							     .same_hosts = diff->same_hosts,
							     .carry = diff->own->update });
}

static int compare_with_now(struct diff *diff, const char *path)
{
	bool other;
	int status = snapshot_keep_own_host(&diff->before, path, &other);

	if (!status && other && diff->own->update)
		return fail("%s also holds other hosts, which --update would lose", path);
	diff->same_hosts = true;
	if (!status)
		status = take(diff, &diff->after, true);
	if (!status && !diff->after.n_ports && !diff->before.n_ports)
		log_warn("there is no RDMA device; " NO_DEVICE_HELP);
	return status ? status : compare(diff);
}

static int save(const struct rt_snapshot *snapshot, const char *pattern, bool json, int status)
{
	const struct options plain = { 0 };
	struct cell cells[SNAP_COLUMNS];
	struct writer writer;
	struct output out;
	int own = output_open(&out, pattern, OUTPUT_REPLACE, -1);

	/* With no port there is no row, and only a header shows that the file is a snapshot. */
	writer_open(&writer, TABLE(snapshot_columns), &plain, &out,
		    json && snapshot->n_ports ? FORMAT_JSON : FORMAT_TSV, false);
	for (size_t port = 0; !own && port < snapshot->n_ports; port++) {
		for (size_t i = 0; i < snapshot->ports[port]->n_entries; i++) {
			snapshot_fill_held(cells, snapshot, snapshot->ports[port], i);
			writer_put(&writer, cells);
		}
	}
	writer_close(&writer, own);
	return worse(status, output_close(&out, own));
}

/* The file is replaced only once the rows are out, so that no window goes unreported. */
static int update_locked(struct diff *diff, const char *pattern)
{
	char *path = output_path(pattern);
	struct stat st;
	bool first = stat(path, &st) && errno == ENOENT;
	int status;

	if (first) {
		diff->rows.conditions.empty_is_fine = true;
		status = take(diff, &diff->after, false);
		if (!status)
			status = changes_begin(
				&diff->rows, (const struct rt_snapshot *[]){ &diff->after, NULL });
	} else {
		status = load(diff, &diff->before, path, false);
		if (!status && diff->recording)
			status = fail("%s is a recording, which --update would destroy", path);
		if (!status)
			status = compare_with_now(diff, path);
	}
	status = rows_close(&diff->rows, status);
	if (diff->rows.undelivered)
		log_warn("%s is left as it was, since the rows were not read", path);
	free(path);
	return status == EXIT_ERROR || diff->rows.undelivered ?
		       status :
		       save(&diff->after, pattern,
			    first ? !rt_ends_with(pattern, ".tsv") : diff->before.json, status);
}

static int update(struct diff *diff, const char *pattern)
{
	char *path = output_path(pattern);
	int lock, status = file_lock(&lock, path, diff->options->timeout);

	status = status ? rows_close(&diff->rows, status) : update_locked(diff, pattern);
	file_unlock(lock);
	free(path);
	return status;
}

static int around_command(struct diff *diff)
{
	const struct options *options = diff->options;
	int status = take(diff, &diff->before, false);

	if (!status)
		status = changes_begin(&diff->rows,
				       (const struct rt_snapshot *[]){ &diff->before, NULL });
	if (status)
		return status;
	child_release();
	child_wait();
	log_mute_warnings(true); /* they would be the same again */
	status = take(diff, &diff->after, true);
	log_mute_warnings(GIVEN(options, NO_WARN));
	return status ? status :
			changes_put(&diff->rows, &diff->before, &diff->after,
				    (struct changes_config){ .all = diff->own->all,
							     .same_hosts = true });
}

static int of_files(struct diff *diff, const struct texts *files)
{
	int status = load(diff, &diff->before, files->all[0], files->count == 1);

	if (!status && files->count == 1 && !diff->recording)
		return compare_with_now(diff, files->all[0]);
	diff->same_hosts = files->count == 1;
	if (!status && files->count == 2)
		status = load(diff, &diff->after, files->all[1], false);
	return status ? status : compare(diff);
}

static int diff_main(const struct options *options)
{
	const struct texts *files = &options->arguments;
	struct diff diff = { .options = options, .own = options->own };
	const char *updated = files->count == 1 && diff.own->update ? files->all[0] : NULL;
	int status;

	if (files->count > 2 || !files->count == !options->command)
		return fail_usage(
			"diff takes one file, two files or -- CMD; see 'rdmatop diff --help'");
	if (diff.own->update && (!updated || strcmp(updated, "-") == 0))
		return fail_usage(
			"--update takes one snapshot file, which it compares with now and replaces");
	if (output_check_pattern(updated))
		return EXIT_ERROR;
	status = rows_open(&diff.rows, options, false);
	if (!status && updated)
		status = update(&diff, updated);
	else if (!status)
		status = rows_close(&diff.rows, options->command ? around_command(&diff) :
								   of_files(&diff, files));
	else
		rows_close(&diff.rows, status);
	rt_snapshot_free(&diff.before);
	rt_snapshot_free(&diff.after);
	return diff.damaged ? EXIT_ERROR : status;
}

static bool has_two_files(const struct options *options)
{
	return options->arguments.count >= 2;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show which counters moved, and judge them",
	.usage = "  rdmatop diff [OPTION...] SNAPSHOT          from then to now\n"
		 "  rdmatop diff [OPTION...] --update SNAPSHOT the same, and then replace it\n"
		 "  rdmatop diff [OPTION...] BEFORE AFTER      between two files\n"
		 "  rdmatop diff [OPTION...] RECORDING         from its start to its end\n"
		 "  rdmatop diff [OPTION...] -- CMD...         across a command\n",
	.examples = "  rdmatop diff --fail-if 'errors>0' --fail-if 'link_changes>0' -- ./train.sh\n"
		    "  rdmatop list --counters -o before.tsv; sleep 60; rdmatop diff before.tsv\n"
		    "  rdmatop diff --update /var/lib/rdmatop.json --where 'class==errors'\n",
	.main = diff_main,
	.options = OPTS_ROWS | OPTS_LIVE | OPT(TIMEOUT),
	OWN_OPTIONS(struct diff_options, own_options),
	.reads_only_files = has_two_files,
	.arguments = ARGS_OTHER,
	.runs = true,
};
