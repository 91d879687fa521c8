#include "support/shaders.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void expect_success(shale_result *result)
{
    if (shale_result_status(result) != SHALE_OK)
        fail_msg("%s", shale_result_message(result));
    shale_result_free(result);
}

shale_options *test_options(const char *pass)
{
    shale_options *options = shale_options_create(NULL, NULL);
    assert_int_equal(shale_options_set_level(options, SHALE_LEVEL_NONE), SHALE_OK);
    if (pass)
        assert_int_equal(shale_options_add_pass(options, pass), SHALE_OK);
    return options;
}

shale_module *test_module(const char *text, const char *pass)
{
    shale_module *original = NULL;
    shale_module *lowered = NULL;
    shale_options *options = test_options(pass);
    expect_success(shale_module_read(text, strlen(text), NULL, &original));
    expect_success(shale_module_derive(original, options, &lowered));
    shale_options_free(options);
    shale_module_free(original);
    return lowered;
}
