/* Random lists as for --passes, made from what the passes say of themselves. */
#ifndef TEST_SUPPORT_PASS_LISTS_H
#define TEST_SUPPORT_PASS_LISTS_H

#include "check/random.h"
#include "shale/shale.h"

enum { TEST_LONGEST_LIST = 1024 };

typedef struct test_list {
    ir_random random;
    char text[TEST_LONGEST_LIST];
} test_list;

/* What does not fit is cut off. */
void test_put(test_list *l, const char *text, size_t length);

/* Any pass, with some of its arguments. */
void test_put_pass(test_list *l);

bool test_add_passes(shale_options *options, const char *list);

#endif
