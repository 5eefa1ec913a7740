#define _GNU_SOURCE
#include "crash.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

volatile sig_atomic_t crash_progress;

static uintptr_t program_counter(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return (uintptr_t)context->uc_mcontext.pc;
#else
    (void)context;
    return 0;
#endif
}

static void report(int signal_number, siginfo_t *details, void *context)
{
    if (signal_number == SIGVTALRM && crash_progress) {
        if (crash_progress > 0)
            crash_progress = 0;
        return;
    }
    char line[96];
    int length = snprintf(line, sizeof line, "\nleakbench-crash %x %lx %lx\n", (unsigned)signal_number,
                          (unsigned long)program_counter(context), (unsigned long)details->si_addr);
    _exit(write(STDERR_FILENO, line, (size_t)length) < 0 ? 4 : 3);
}

void crash_watch(int seconds)
{
    static char own_stack[1 << 16]; /* the crash may be a stack overflow */
    sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);

    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGVTALRM};
    struct sigaction action = {.sa_sigaction = report, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &action, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{seconds, 0}, {seconds, 0}}, NULL);
}
