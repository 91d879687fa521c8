/* Induction variables, and how often a loop runs. */
#ifndef IR_ANALYSIS_LOOPS_H
#define IR_ANALYSIS_LOOPS_H

#include "ir/module.h"

/* An integer phi of a loop that goes up by a known step, modulo its width, each time round. */
typedef struct ir_induction {
    ir_id start;
    uint64_t step;
} ir_induction;

bool ir_find_induction(const ir_module *m, ir_id loop, ir_id phi, ir_induction *induction);

typedef struct ir_trip_count {
    ir_id test;       /* The `if` that leaves the loop. Other exits may leave it sooner. */
    uint64_t repeats; /* How often the test passes before that. */
    bool is_whole;    /* False if what was counted is one term of the test's condition, so it too may leave sooner. */
} ir_trip_count;

/*
 * Gives false unless the loop repeats only from its body's terminator, and is known to do so at most `limit` times.
 * Counters that are no induction variables are run, so the time taken can grow with the limit.
 */
bool ir_count_trips(const ir_module *m, ir_id loop, uint64_t limit, ir_trip_count *count);

#endif
