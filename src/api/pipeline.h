/* The steps that the public functions are made of. All fail through the context. */
#ifndef IR_API_PIPELINE_H
#define IR_API_PIPELINE_H

#include "api/handles.h"

ir_module *ir_read(ir_context *context, const void *data, size_t size, const shale_options *options);

/* Specialises, strips and runs the passes. */
void ir_transform(ir_module *m, const shale_options *options);

/* Gives a block of the module's context. Writing SPIR-V may change the module. */
void *ir_write(ir_module *m, shale_format format, size_t *size);

/* As ir_write, but only reads the module, and gives a block of `context`. */
void *ir_write_shared(const ir_module *m, ir_context *context, shale_format format, size_t *size);

/* Validates, in builds that do, and calls the options' hook. */
void ir_after_step(ir_module *m, const shale_options *options, const char *step, bool changed);

#endif
