/* SPIR-V as a C header. */
#ifndef CLI_HEADER_H
#define CLI_HEADER_H

#include "messages.h"

bool cli_is_header(const char *path);
bool cli_is_identifier(const char *text, size_t length);

/* The array is called `name`, or after the file if that is NULL. */
bool cli_write_header(cli_messages *messages, const char *path, const char *name, const void *spirv, size_t size);

#endif
