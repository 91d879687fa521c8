/* Shaders in the text form, for tests of passes on the interpreter. */
#ifndef TEST_SUPPORT_SHADERS_H
#define TEST_SUPPORT_SHADERS_H

#include "shale/shale.h"

/* Options with one pass, or with none for NULL. */
shale_options *test_options(const char *pass);

/* The module after that pass. A failure fails the test. */
shale_module *test_module(const char *text, const char *pass);

#endif
