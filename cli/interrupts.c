#include "interrupts.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int holders, pending;

/* By the signal itself, so that a shell or a build system sees an interrupt and stops too. */
static void end_process(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void on_signal(int number)
{
    if (atomic_exchange(&pending, number) || !holders)
        end_process(number);
}

void cli_catch_interrupts(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction catching = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction inherited;
        if (sigaction(numbers[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(numbers[i], &catching, NULL);
    }
}

void cli_hold_interrupts(void)
{
    holders++;
    if (pending)
        cli_release_interrupts();
}

void cli_release_interrupts(void)
{
    if (--holders == 0 && pending)
        end_process(pending);
    /* The last holder ends the process. */
    while (pending)
        pause();
}
