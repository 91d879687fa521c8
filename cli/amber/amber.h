/* Amber scripts, the format of the Vulkan conformance suite: compute pipelines and what is expected of them. */
#ifndef CLI_AMBER_AMBER_H
#define CLI_AMBER_AMBER_H

#include "run/interpreter.h"

/* Whether every expectation holds. Exits if the script is wrong or needs what is not supported. */
bool amber_run(const char *path, const run_settings *settings);

#endif
