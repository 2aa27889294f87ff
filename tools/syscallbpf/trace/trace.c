// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* syscallbpf trace */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "../commands.h"
#include "../job.h"
#include "../object.h"
#include "../output.h"
#include "../user.h"
#include "decode.h"
#include "log.h"
#include "tracer.h"

/* How long a call waits before it is shown as unfinished. */
#define IDLE_MS 300
/* Signals are passed on between polls, so a flood must not hold us in one. */
#define EVENTS_AT_A_TIME 1000

static const struct option options[] = {
	{ "syscalls", required_argument, NULL, 'e' },
	{ "output", required_argument, NULL, 'o' },
	{ "string-limit", required_argument, NULL, 'l' },
	{ "set", required_argument, NULL, 's' },
	{ "user", required_argument, NULL, 'u' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

struct trace {
	const char *path; /* of the traced object */
	struct settings settings;
	const char *user;
	const char *output;
	char *syscalls;
	char **command;

	struct tracer_opts opts;
	struct syscallbpf_spawn_opts spawn;
	struct syscallbpf_object *before, *after;
	struct syscallbpf_events *events;
	struct trace_log log;
	size_t budget; /* events left in this poll */
};

static void choose_syscalls(struct trace *trace, const char *list)
{
	char *words = must(strdup(list)), *rest = words, *word;

	/* strace's spelling. */
	if (!strncmp(list, "trace=", 6)) {
		list += 6;
		rest += 6;
	}
	trace->log.filtered = true;
	trace->log.hide_execve = true;
	while ((word = strsep(&rest, ", ")))
		trace->log.hide_execve &= !!strcmp(word, "execve");
	free(words);
	if (asprintf(&trace->syscalls, "%s,execve", list) < 0)
		must(NULL);
	trace->opts.syscalls = trace->syscalls;
}

static __u32 parse_limit(const char *text)
{
	unsigned long limit = strtoul(text, NULL, 10);

	if (!*text || text[strspn(text, "0123456789")] || limit > TRACE_MAX_BLOB)
		exit_with_usage("--string-limit takes 0 to %d, not \"%s\"", TRACE_MAX_BLOB, text);
	return limit;
}

static void parse_arguments(struct trace *trace, int argc, char **argv)
{
	const char *syscalls = NULL, *limit = NULL;
	int option;

	while ((option = next_option(argc, argv, "-:he:o:s:u:", options)) != -1) {
		if (option == 'e' && syscalls)
			exit_with_usage("give all the syscalls in one list, such as read,write");
		else if (option == 'e')
			syscalls = optarg;
		else if (option == 'o')
			trace->output = optarg;
		else if (option == 'l')
			limit = optarg;
		else if (option == 's')
			settings_add(&trace->settings, optarg);
		else if (option == 'u')
			trace->user = optarg;
		else if (!trace->path)
			trace->path = optarg;
		else
			break;
	}
	if (option != -1 || optind == argc)
		exit_with_usage("name the command to trace, after \"--\"");
	if (trace->settings.count && !trace->path)
		exit_with_usage("--set needs an OBJECT");
	if (syscalls)
		choose_syscalls(trace, syscalls);
	if (limit)
		trace->opts.string_limit = parse_limit(limit);
	trace->command = argv + optind;
}

static int on_event(void *ctx, void *event, size_t size)
{
	struct trace *trace = ctx;

	trace_log_event(&trace->log, event, size);
	return --trace->budget ? 0 : -EAGAIN;
}

static int prepare(struct trace *trace)
{
	struct syscallbpf_error err;
	struct syscallbpf_map *ring;

	if (trace->path) {
		trace->opts.traced = open_object(trace->path, &trace->settings);
		if (!trace->opts.traced || load_object(trace->opts.traced, NULL))
			return -1;
	}
	if (trace->user && resolve_user(trace->user, &trace->spawn))
		return -1;
	trace->before = tracer_load(NULL, &trace->opts);
	if (trace->before && trace->path)
		trace->after = tracer_load(trace->before, &trace->opts);
	if (!trace->before || (trace->path && !trace->after))
		return -1;

	trace->log.exit_is_rewritten = hook_is_used(trace->opts.traced,
						    BPF_CGROUP_SYSCALL_RAW_EXIT);
	ring = syscallbpf_object__find_map(trace->before, "events", &err);
	trace->events = ring ? syscallbpf_events__open(ring, on_event, trace, &err) : NULL;
	if (!trace->events)
		return report(&err);

	trace->log.out = trace->output ? fopen(trace->output, "we") : stderr;
	if (!trace->log.out)
		complain("%s: %s", trace->output, strerror(errno));
	return trace->log.out ? 0 : -1;
}

/* As with "strace -f", the trace ends with the last process, not the first. */
static void follow(struct trace *trace, struct job *job)
{
	FILE *out = trace->log.out;
	bool done;

	do {
		if (!job_wait(job, syscallbpf_events__fd(trace->events), IDLE_MS))
			trace_log_idle(&trace->log);
		done = job->ended && (job->interrupted || job_is_empty(job));
		/* Once the cgroup is empty, what is left in the ring is all there will be. */
		trace->budget = done && !job->interrupted ? SIZE_MAX : EVENTS_AT_A_TIME;
		syscallbpf_events__poll(trace->events, 0, NULL);
		fflush(out);
	} while (!done);

	trace_log_end(&trace->log);
	if (WIFSIGNALED(job->status)) {
		fputs("+++ killed by ", out);
		print_constant(out, 'k', WTERMSIG(job->status));
		fputs(" +++\n", out);
	} else {
		fprintf(out, "+++ exited with %d +++\n", WEXITSTATUS(job->status));
	}
}

/* Returns whether the trace was written in full. */
static bool finish(struct trace *trace)
{
	__u64 lost = tracer_lost(trace->before) + tracer_lost(trace->after);
	FILE *out = trace->log.out;
	bool written = true;

	if (lost && out != stderr)
		fprintf(out, "+++ %llu events lost +++\n", lost);
	if (lost)
		complain(
			"%llu events were lost, because the command made calls faster than they could be printed: narrow the trace with --syscalls",
			lost);
	if (out && out != stderr && (ferror(out) | fclose(out))) {
		complain("%s: the trace could not be written in full", trace->output);
		written = false;
	}
	syscallbpf_events__close(trace->events);
	syscallbpf_object__close(trace->after);
	syscallbpf_object__close(trace->before);
	syscallbpf_object__close(trace->opts.traced);
	free((void *)trace->spawn.groups);
	free(trace->syscalls);
	return written;
}

static int run_trace(int argc, char **argv)
{
	struct trace trace = { .opts.string_limit = 32, .spawn.sz = sizeof(trace.spawn) };
	struct syscallbpf_object *layers[JOB_MAX_LAYERS];
	size_t count = 0;
	struct job job;

	parse_arguments(&trace, argc, argv);
	if (prepare(&trace)) {
		finish(&trace);
		return EXIT_OURS;
	}
	/* The programs of an inner cgroup run first. */
	if (trace.path) {
		layers[count++] = trace.after;
		layers[count++] = trace.opts.traced;
	}
	layers[count++] = trace.before;
	if (!job_start(&job, layers, count, trace.command, &trace.spawn))
		follow(&trace, &job);
	job_finish(&job);
	if (!finish(&trace))
		job.status = W_EXITCODE(EXIT_OURS, 0);
	return job_exit_status(&job);
}

const struct command trace_command = {
	.name = "trace",
	.summary = "print a command's syscalls, and what an object does to them",
	.usage = "[OPTION]... [OBJECT] -- COMMAND [ARGUMENT]...",
	.help = "Run COMMAND as \"syscallbpf run\" does, and print its syscalls and those of its\n"
		"children to stderr. Below a call that the programs of OBJECT changed, print it\n"
		"before and after the change.\n\n"
		"  -e, --syscalls LIST      trace only these, such as openat,connect\n"
		"  -o, --output FILE        write the trace to FILE\n"
		"      --string-limit N     show N bytes of a buffer; the default is 32\n" SET_HELP
			USER_HELP,
	.usage_status = EXIT_OURS,
	.run = run_trace,
};
