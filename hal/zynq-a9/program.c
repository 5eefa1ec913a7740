/* The command line of the Linux program. */
#include <string.h>

#include "linux.h"

static const char usage[] = "Options: --serial DEVICE, --trigger-pin NUMBER [--memory DEVICE], --trigger-file PATH. "
                            "Not understood: ";

int main(void);
void hal_construct(void);

_Noreturn void program_fail(const char *problem, const char *subject)
{
    const char *parts[] = {problem, subject, "\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        LINUX_CALL3(LINUX_WRITE, 2, parts[i], strlen(parts[i]));
    for (;;)
        LINUX_CALL3(LINUX_EXIT_GROUP, 2, 0, 0);
}

int program_open(const char *path, long flags)
{
    long file = LINUX_CALL3(LINUX_OPEN, path, flags, 0);
    if (file < 0)
        program_fail("Check that this exists and that you may write to it: ", path);
    return (int)file;
}

/* Each core has its own cycle counter and caches. */
static void stay_on_this_core(void)
{
    uint32_t core, cores[32] = {0};
    if (LINUX_CALL3(LINUX_GETCPU, &core, 0, 0) == 0 && core < 8 * sizeof cores) {
        cores[core / 32] = UINT32_C(1) << core % 32;
        LINUX_CALL3(LINUX_SCHED_SETAFFINITY, 0, sizeof cores, cores);
    }
}

void program_start(char **arguments)
{
    const char *pin = NULL, *memory = "/dev/mem";
    for (arguments++; arguments[0]; arguments += 2) {
        const char *option = arguments[0], *value = arguments[1];
        if (value && !strcmp(option, "--serial"))
            serial_open(value);
        else if (value && !strcmp(option, "--trigger-file"))
            trigger_open_file(value);
        else if (value && !strcmp(option, "--trigger-pin"))
            pin = value;
        else if (value && !strcmp(option, "--memory"))
            memory = value;
        else
            program_fail(usage, option);
    }
    if (pin)
        trigger_open_pin(pin, memory);
    stay_on_this_core();
    hal_construct();
    main();
}

hal_features hal_init(void)
{
    hal_trigger_low();
    return (hal_features){counter_open(), 0};
}

int hal_set_wait_states(uint32_t count)
{
    return count ? -1 : 0;
}
