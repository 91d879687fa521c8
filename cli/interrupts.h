/* SIGINT, SIGTERM and SIGHUP end the process, but not while any thread has a temporary file to put away. */
#ifndef CLI_INTERRUPTS_H
#define CLI_INTERRUPTS_H

void cli_catch_interrupts(void);

/* A pair, which does not nest. After an interrupt, neither returns. A second interrupt does not wait. */
void cli_hold_interrupts(void);
void cli_release_interrupts(void);

#endif
