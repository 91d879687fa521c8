/*
 * A pass of one's own. SPIR-V leaves an unsigned division by zero undefined; Direct3D gives all ones. This pass makes
 * a shader behave as it would there, and runs between built-in passes.
 *
 *     cc examples/safe_division.c -Iinclude build/libshale.a -lm -o safe_division
 *     ./safe_division < in.spv > out.spv
 */
#include <shale/ir.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static shale_id splat(shale_ir *ir, shale_id type, uint64_t bits)
{
    uint64_t lanes[16];
    for (size_t i = 0; i < 16; i++)
        lanes[i] = bits;
    return shale_ir_make_constant(ir, type, lanes);
}

/* x / y  becomes  y == 0 ? ~0 : x / (y == 0 ? 1 : y). The operands imply each result's type. */
static void guard(shale_ir *ir, shale_id division)
{
    shale_id type = shale_ir_type(ir, division);
    shale_id x = shale_ir_operand(ir, division, 0);
    shale_id y = shale_ir_operand(ir, division, 1);
    shale_id zero = splat(ir, type, 0);
    shale_id one = splat(ir, type, 1);
    shale_id ones = splat(ir, type, UINT64_MAX);
    shale_id is_zero = shale_ir_build(ir, division, "ieq", 0, (shale_id[]){y, zero}, 2, NULL, 0);
    shale_id safe = shale_ir_build(ir, division, "select", 0, (shale_id[]){is_zero, one, y}, 3, NULL, 0);
    shale_id value = shale_ir_build(ir, division, shale_ir_opcode(ir, division), 0, (shale_id[]){x, safe}, 2, NULL, 0);
    shale_id result = shale_ir_build(ir, division, "select", 0, (shale_id[]){is_zero, ones, value}, 3, NULL, 0);
    shale_ir_replace(ir, division, result);
}

/* Functions, regions and instructions all hold each other in the same way. */
static void visit(shale_ir *ir, shale_id holder, unsigned *count)
{
    for (shale_id id = shale_ir_first(ir, holder), next = 0; id; id = next) {
        next = shale_ir_next(ir, id);
        const char *opcode = shale_ir_opcode(ir, id);
        if (!strcmp(opcode, "udiv") || !strcmp(opcode, "umod")) {
            guard(ir, id);
            ++*count;
        } else {
            visit(ir, id, count);
        }
    }
}

static void safe_division(void *count, shale_ir *ir)
{
    visit(ir, SHALE_IR_FUNCTIONS, count);
}

static char *read_all(FILE *file, size_t *size)
{
    char *bytes = NULL;
    for (size_t room = 4096;; room *= 2) {
        char *larger = realloc(bytes, room);
        if (!larger) {
            free(bytes);
            return NULL;
        }
        bytes = larger;
        *size += fread(bytes + *size, 1, room - *size, file);
        if (*size < room)
            return bytes;
    }
}

int main(void)
{
    static const char *const passes[] = {"safe-division", "inline", "variables-to-ssa", "simplify", "dead-code"};
    unsigned count = 0;
    size_t size = 0;
    char *input = read_all(stdin, &size);
    shale_options *options = shale_options_create(NULL, NULL);
    bool done =
        input && options && shale_options_register_pass(options, "safe-division", safe_division, &count) == SHALE_OK;
    for (size_t i = 0; done && i < sizeof passes / sizeof *passes; i++)
        done = shale_options_add_pass(options, passes[i]) == SHALE_OK;
    shale_result *result = done ? shale_optimize(input, size, options) : NULL;
    done = done && shale_result_status(result) == SHALE_OK;
    if (done) {
        fprintf(stderr, "divisions guarded: %u\n", count);
        done = fwrite(shale_result_data(result), shale_result_size(result), 1, stdout) == 1;
    } else {
        fprintf(stderr, "error: %s\n", result ? shale_result_message(result) : "out of memory");
    }
    shale_result_free(result);
    shale_options_free(options);
    free(input);
    return done ? 0 : 1;
}
