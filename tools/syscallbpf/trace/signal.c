// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* One signal, with where it came from. */
#include <signal.h>
#include <string.h>

#include "../commands.h"
#include "decode.h"

#define CODE(signal, name)          \
	{                           \
		signal, name, #name \
	}

/* A signal of 0 is any. */
static const struct {
	int signal, code;
	const char *name;
} codes[] = {
	CODE(0, SI_USER),	    CODE(0, SI_KERNEL),
	CODE(0, SI_QUEUE),	    CODE(0, SI_TIMER),
	CODE(0, SI_MESGQ),	    CODE(0, SI_ASYNCIO),
	CODE(0, SI_SIGIO),	    CODE(0, SI_TKILL),
	CODE(SIGCHLD, CLD_EXITED),  CODE(SIGCHLD, CLD_KILLED),
	CODE(SIGCHLD, CLD_DUMPED),  CODE(SIGCHLD, CLD_TRAPPED),
	CODE(SIGCHLD, CLD_STOPPED), CODE(SIGCHLD, CLD_CONTINUED),
	CODE(SIGSEGV, SEGV_MAPERR), CODE(SIGSEGV, SEGV_ACCERR),
	CODE(SIGBUS, BUS_ADRALN),   CODE(SIGBUS, BUS_ADRERR),
	CODE(SIGFPE, FPE_INTDIV),   CODE(SIGILL, ILL_ILLOPC),
	CODE(SIGILL, ILL_ILLOPN),
};

static void print_code(FILE *out, const siginfo_t *info)
{
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		if (codes[i].code == info->si_code &&
		    (!codes[i].signal || codes[i].signal == info->si_signo)) {
			fputs(codes[i].name, out);
			return;
		}
	}
	fprintf(out, "%d", info->si_code);
}

static void print_origin(FILE *out, const siginfo_t *info)
{
	int number = info->si_signo, code = info->si_code;
	bool has_cause = code > 0 && code != SI_KERNEL;

	if (code == SI_USER || code == SI_TKILL || code == SI_QUEUE ||
	    (has_cause && number == SIGCHLD))
		fprintf(out, ", si_pid=%d, si_uid=%u", info->si_pid, info->si_uid);
	if (has_cause && number == SIGCHLD) {
		fputs(", si_status=", out);
		if (code == CLD_EXITED)
			fprintf(out, "%d", info->si_status);
		else
			print_constant(out, 'k', info->si_status);
		fputs(", ...", out);
	}
	if (has_cause &&
	    (number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL))
		fprintf(out, info->si_addr ? ", si_addr=%p" : ", si_addr=NULL", info->si_addr);
}

void print_signal(FILE *out, const char *prefix, const struct trace_event *event)
{
	siginfo_t info = {};

	memcpy(&info, event->data, TRACE_SIGINFO_SIZE);
	fprintf(out, "%s--- ", prefix);
	print_constant(out, 'k', info.si_signo);
	fputs(" {si_signo=", out);
	print_constant(out, 'k', info.si_signo);
	fputs(", si_code=", out);
	print_code(out, &info);
	print_origin(out, &info);
	fputs("} ---\n", out);
}
