/*
 * A complete back end: a compute shader or a kernel to C. docs/back-ends.md walks through it.
 *
 *     cc examples/to_c.c -Iinclude build/libshale.a -lm -o to_c
 *     ./to_c shader.spv [ID=BITS]... > shader.c
 *     cc -std=c11 -O2 -Iexamples shader.c your_main.c -lm
 *
 * Each lane of each value becomes a local variable, and each jump a goto. Images and subgroups are refused.
 */
#include <shale/info.h>
#include <shale/ir.h>
#include <shale/target.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Numbers from SPIR-V. */
enum { BINDING = 33, DESCRIPTOR_SET = 34 };
enum { NUM_WORKGROUPS = 24, SIZE = 25, WORKGROUP_ID = 26, LOCAL_ID = 27, ENQUEUED_SIZE = 32, GLOBAL_OFFSET = 33 };

/* This leaves little but scalar arithmetic, loads and stores at offsets, and registers in place of phis. */
static const shale_target target = {.size = sizeof(shale_target),
                                    .features = SHALE_TARGET_INT64 | SHALE_TARGET_FLOAT64 | SHALE_TARGET_BOOLEANS |
                                                SHALE_TARGET_INTEGER_DIVISION | SHALE_TARGET_SMALL_ACCESSES,
                                    .vector_width = 1,
                                    .address_bits = 64,
                                    .buffers = SHALE_BUFFERS_BY_INDEX,
                                    .extra_operations = "frem|fmod"};

/* $0 is an operand and @0 the same as a signed number; $T is the result's type, @T the signed one, $W its width. */
static const char *const expressions[][2] = {
    {"iadd", "$0 + $1"},
    {"isub", "$0 - $1"},
    {"imul", "$0 * $1"},
    {"ineg", "0 - $0"},
    {"iand", "$0 & $1"},
    {"ior", "$0 | $1"},
    {"ixor", "$0 ^ $1"},
    {"inot", "~$0"},
    {"ishl", "$0 << $1 % $W"},
    {"ushr", "$0 >> $1 % $W"},
    {"sshr", "@0 >> $1 % $W"},
    {"udiv", "$1 ? $0 / $1 : 0"},
    {"umod", "$1 ? $0 % $1 : 0"},
    {"sdiv", "$1 + 1 > 1 ? ($T)(@0 / @1) : 0 - $0"},
    {"srem", "$1 + 1 > 1 ? @0 % @1 : 0"},
    {"umin", "$0 < $1 ? $0 : $1"},
    {"umax", "$0 > $1 ? $0 : $1"},
    {"smin", "@0 < @1 ? $0 : $1"},
    {"smax", "@0 > @1 ? $0 : $1"},
    {"iabs", "@0 < 0 ? 0 - $0 : $0"},
    {"ieq", "$0 == $1"},
    {"ine", "$0 != $1"},
    {"ult", "$0 < $1"},
    {"ule", "$0 <= $1"},
    {"ugt", "$0 > $1"},
    {"uge", "$0 >= $1"},
    {"slt", "@0 < @1"},
    {"sle", "@0 <= @1"},
    {"sgt", "@0 > @1"},
    {"sge", "@0 >= @1"},
    {"not", "!$0"},
    {"and", "$0 && $1"},
    {"or", "$0 || $1"},
    {"beq", "$0 == $1"},
    {"bne", "$0 != $1"},
    {"fadd", "$0 + $1"},
    {"fsub", "$0 - $1"},
    {"fmul", "$0 * $1"},
    {"fdiv", "$0 / $1"},
    {"fneg", "-$0"},
    {"frem", "fmod($0, $1)"},
    {"fmod", "fmod($0, $1) + (fmod($0, $1) != 0 && ($0 < 0) != ($1 < 0) ? $1 : 0)"},
    {"feq", "$0 == $1"},
    {"fneu", "$0 != $1"},
    {"flt", "$0 < $1"},
    {"fle", "$0 <= $1"},
    {"fgt", "$0 > $1"},
    {"fge", "$0 >= $1"},
    {"fabs", "fabs($0)"},
    {"floor", "floor($0)"},
    {"sqrt", "sqrt($0)"},
    {"rsqrt", "1 / sqrt($0)"},
    {"fmin", "fmin($0, $1)"},
    {"fmax", "fmax($0, $1)"},
    {"nmin", "fmin($0, $1)"},
    {"nmax", "fmax($0, $1)"},
    {"sin", "sin($0)"},
    {"cos", "cos($0)"},
    {"exp2", "exp2($0)"},
    {"log2", "log2($0)"},
    {"fma", "fma($0, $1, $2)"},
    {"fused_fma", "fma($0, $1, $2)"},
    {"uconvert", "$0"},
    {"sconvert", "@0"},
    {"fconvert", "$0"},
    {"u2f", "$0"},
    {"s2f", "@0"},
    {"f2u", "$0"},
    {"f2s", "(@T)$0"},
    {"select", "$0 ? $1 : $2"},
    {"copy", "$0"},
    {"load_register", "$0"}};

/* What an atomic stores, in the order of its fourth literal. One thread runs everything, so none needs a lock. */
static const char *const atomics[] = {"old",
                                      "$4",
                                      "$4",
                                      "old + $4",
                                      "(@T)old < @4 ? old : $4",
                                      "old < $4 ? old : $4",
                                      "(@T)old > @4 ? old : $4",
                                      "old > $4 ? old : $4",
                                      "old & $4",
                                      "old | $4",
                                      "old ^ $4",
                                      "old + $4",
                                      "fmin(old, $4)",
                                      "fmax(old, $4)",
                                      "old == $5 ? $4 : old"};

typedef struct writer {
    shale_ir *ir;
    shale_id body;
    uint32_t arguments, saved, most_saved;
} writer;

static bool is(const writer *w, shale_id id, const char *opcode)
{
    return strcmp(shale_ir_opcode(w->ir, id), opcode) == 0;
}

/* Of the result, or of what a register holds or a store stores. */
static shale_shape shape_of(const writer *w, shale_id id)
{
    uint32_t count = shale_ir_operand_count(w->ir, id);
    bool has_result = shale_ir_type(w->ir, id) && !is(w, id, "register");
    return shale_ir_shape(w->ir, has_result || !count ? id : shale_ir_operand(w->ir, id, count - 1));
}

/* A name from the shader can be any bytes. In octal they end neither a string nor a comment. */
static void put_text(const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        printf(strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_ ", *c) ? "%c" : "\\%03o", *c);
}

/* ---- Expressions */

/* Signedness lives in the opcodes, so all integers are unsigned. */
static void put_type(shale_shape shape)
{
    printf("%c%" PRIu32, shape.kind == SHALE_SCALAR_FLOAT ? 'f' : 'u', shape.bits);
}

static void put_value(const writer *w, shale_id value, uint32_t lane)
{
    shale_shape shape = shape_of(w, value);
    uint64_t bits = 0;
    if (!shape.lanes)
        shale_ir_refuse(w->ir, value, "only scalars and vectors can be translated");
    else if (!shale_ir_constant(w->ir, value, lane, &bits) && !is(w, value, "undef"))
        printf("v%" PRIu32 "_%" PRIu32, value, lane);
    else if (shape.kind == SHALE_SCALAR_FLOAT)
        printf("PUN(f%" PRIu32 ", 0, u%" PRIu32 ", 0x%" PRIx64 ")", shape.bits, shape.bits, bits);
    else
        printf("(u%" PRIu32 ")%" PRIu64 "U", shape.bits, bits);
}

static uint32_t lanes_of_operand(const writer *w, shale_id id, uint32_t index)
{
    return shale_ir_shape(w->ir, shale_ir_operand(w->ir, id, index)).lanes;
}

/* Sees through extracts and loads of registers. */
static void put_operand(const writer *w, shale_id id, uint32_t index, uint32_t lane)
{
    shale_source source = shale_ir_source(w->ir, id, index);
    if (is(w, id, "load_register"))
        put_value(w, source.value, lane);
    else
        put_value(w, source.value, source.swizzle[lanes_of_operand(w, id, index) > 1 ? lane : 0]);
}

static void put_pattern(const writer *w, shale_id id, uint32_t lane, const char *pattern)
{
    shale_shape shape = shape_of(w, id);
    for (const char *c = pattern; *c; c++) {
        bool is_signed = *c == '@';
        if (*c != '$' && !is_signed) {
            putchar(*c);
        } else if (*++c == 'T' && !is_signed) {
            put_type(shape);
        } else if (*c == 'T' || *c == 'W') {
            printf(is_signed ? "s%" PRIu32 : "%" PRIu32, shape.bits);
        } else {
            uint32_t index = (uint32_t)(*c - '0');
            if (is_signed)
                printf("(s%" PRIu32 ")", shale_ir_shape(w->ir, shale_ir_operand(w->ir, id, index)).bits);
            put_operand(w, id, index, lane);
        }
    }
}

static void put_memory(const writer *w, shale_id id)
{
    static const char *const memories[] = {[SHALE_SPACE_UNIFORM] = "buffer(self, $0)",
                                           [SHALE_SPACE_STORAGE] = "buffer(self, $0)",
                                           [SHALE_SPACE_PUSH_CONSTANT] = "self->dispatch->push_constants",
                                           [SHALE_SPACE_SHARED] = "self->shared",
                                           [SHALE_SPACE_SCRATCH] = "self->scratch",
                                           [SHALE_SPACE_CONSTANT] = "self->constant"};
    uint32_t space = shale_ir_literal(w->ir, id, 0);
    if (space < COUNT(memories) && memories[space])
        put_pattern(w, id, 0, memories[space]);
    else
        shale_ir_refuse(w->ir, id, "this kind of memory cannot be translated");
}

static void put_address(const writer *w, shale_id id, uint32_t lane)
{
    uint32_t size = shape_of(w, id).bits / 8;
    if (shale_ir_literal(w->ir, id, 1)) {
        put_pattern(w, id, 0, "(char *)(uintptr_t)$1");
        printf(" + %" PRIu32, lane * size);
        return;
    }
    printf("at(self, ");
    put_memory(w, id);
    put_pattern(w, id, 0, ", (u64)$1");
    printf(" + %" PRIu32 ", %" PRIu32 ")", lane * size, size);
}

static void put_system_value(const writer *w, shale_id id, uint32_t lane)
{
    uint32_t built_in = shale_ir_literal(w->ir, id, 0);
    if (built_in == WORKGROUP_ID || built_in == LOCAL_ID)
        printf("self->%s[%" PRIu32 "]", built_in == LOCAL_ID ? "local" : "group", lane);
    else if (built_in == NUM_WORKGROUPS)
        printf("self->dispatch->groups[%" PRIu32 "]", lane);
    else if (built_in == SIZE || built_in == ENQUEUED_SIZE || built_in == GLOBAL_OFFSET)
        printf(built_in == GLOBAL_OFFSET ? "0" : "1"); /* A size is left only in a kernel that states none. */
    else
        shale_ir_refuse(w->ir, id, "this built-in cannot be translated");
}

static void put_buffer_index(const writer *w, shale_id id)
{
    uint32_t set = 0;
    uint32_t binding = 0;
    shale_ir_decoration(w->ir, shale_ir_operand(w->ir, id, 0), SHALE_IR_WHOLE, DESCRIPTOR_SET, &set);
    shale_ir_decoration(w->ir, shale_ir_operand(w->ir, id, 0), SHALE_IR_WHOLE, BINDING, &binding);
    if (set >= 8 || binding >= 64)
        shale_ir_refuse(w->ir, id, "the runtime has 8 sets of 64 bindings");
    printf("0x%" PRIx32 " | ", set << 24 | binding << 16);
    put_pattern(w, id, 0, "($1 & 0xFFFF)");
}

static void put_bitcast(const writer *w, shale_id id, uint32_t lane)
{
    put_pattern(w, id, 0, "PUN($T, ");
    printf("%" PRIu32 ", ", lane);
    put_type(shale_ir_shape(w->ir, shale_ir_operand(w->ir, id, 0)));
    for (uint32_t i = 0; i < lanes_of_operand(w, id, 0); i++)
        put_pattern(w, id, i, ", $0");
    printf(")");
}

/* A lane of the result. */
static void put_expression(writer *w, shale_id id, uint32_t lane)
{
    for (size_t i = 0; i < COUNT(expressions); i++) {
        if (is(w, id, expressions[i][0])) {
            put_pattern(w, id, lane, expressions[i][1]);
            return;
        }
    }
    if (is(w, id, "construct")) {
        uint32_t part = 0;
        while (lanes_of_operand(w, id, part) && lane >= lanes_of_operand(w, id, part))
            lane -= lanes_of_operand(w, id, part++);
        put_operand(w, id, part, lane);
    } else if (is(w, id, "extract")) {
        put_operand(w, id, 0, shale_ir_literal(w->ir, id, 0) % 16);
    } else if (is(w, id, "shuffle")) {
        uint32_t from = shale_ir_literal(w->ir, id, lane);
        uint32_t first = lanes_of_operand(w, id, 0);
        put_operand(w, id, from >= first,
                    (from >= first ? from - first : from) % lanes_of_operand(w, id, from >= first));
    } else if (is(w, id, "bitcast")) {
        put_bitcast(w, id, lane);
    } else if (is(w, id, "load_memory")) {
        put_pattern(w, id, 0, "LOAD($T, ");
        put_address(w, id, lane);
        printf(")");
    } else if (is(w, id, "memory_size")) {
        put_memory(w, id);
        printf(".size");
    } else if (is(w, id, "buffer_index")) {
        put_buffer_index(w, id);
    } else if (is(w, id, "system_value")) {
        put_system_value(w, id, lane);
    } else if (is(w, id, "param") && shape_of(w, id).lanes == 1) {
        put_pattern(w, id, 0, "PUN($T, 0, u64, ");
        printf("self->dispatch->arguments[%" PRIu32 "])", w->arguments++);
    } else {
        shale_ir_refuse(w->ir, id, "this instruction cannot be translated");
    }
}

/* ---- Statements */

/* Calls `visit` for each instruction in a region, at any depth, that is not folded into another. */
static void for_each(writer *w, shale_id holder, void (*visit)(writer *, shale_id, shale_id), shale_id argument)
{
    for (shale_id id = shale_ir_first(w->ir, holder); id; id = shale_ir_next(w->ir, id)) {
        if (!is(w, id, "region") && !shale_ir_is_folded(w->ir, id))
            visit(w, id, argument);
        for_each(w, id, visit, argument);
    }
}

static uint32_t variables_of(const writer *w, shale_id id)
{
    return shale_ir_type(w->ir, id) && shale_ir_destination(w->ir, id).value == id ? shape_of(w, id).lanes : 0;
}

static void declare(writer *w, shale_id id, shale_id unused)
{
    (void)unused;
    const char *name = shale_ir_name(w->ir, id, SHALE_IR_WHOLE);
    for (uint32_t lane = 0; lane < variables_of(w, id); lane++) {
        put_pattern(w, id, 0, "    $T ");
        put_value(w, id, lane);
        printf(*name ? " = 0; /* " : " = 0;");
        put_text(name);
        printf(*name ? " */\n" : "\n");
    }
    if (is(w, id, "control_barrier"))
        printf("    if (self->barrier == %" PRIu32 ") goto L%" PRIu32 ";\n", id, id);
}

static void move_if_live(writer *w, shale_id id, shale_id barrier, bool saves)
{
    uint32_t position = shale_ir_position(w->ir, barrier);
    if (shale_ir_position(w->ir, id) > position || shale_ir_live_until(w->ir, id) <= position)
        return;
    for (uint32_t lane = 0; lane < variables_of(w, id); lane++)
        printf(saves ? "    memcpy(self->saved + %" PRIu32 ", &v%" PRIu32 "_%" PRIu32 ", %" PRIu32 ");\n"
                     : "    restore(self->saved + %" PRIu32 ", &v%" PRIu32 "_%" PRIu32 ", %" PRIu32 ");\n",
               w->saved++, id, lane, (shape_of(w, id).bits + 7) / 8);
}

static void save(writer *w, shale_id id, shale_id barrier)
{
    move_if_live(w, id, barrier, true);
}

static void restore(writer *w, shale_id id, shale_id barrier)
{
    move_if_live(w, id, barrier, false);
}

/* The function returns with its live values saved, and is called again once all have come this far. */
static void put_barrier(writer *w, shale_id id)
{
    w->saved = 0;
    for_each(w, w->body, save, id);
    printf("    self->barrier = %" PRIu32 ";\n    return;\nL%" PRIu32 ":\n    self->barrier = 0;\n", id, id);
    w->saved = 0;
    for_each(w, w->body, restore, id);
    w->most_saved = w->saved > w->most_saved ? w->saved : w->most_saved;
}

static void put_atomic(const writer *w, shale_id id, uint32_t lane)
{
    uint32_t operation = shale_ir_literal(w->ir, id, 3);
    if (operation >= COUNT(atomics)) {
        shale_ir_refuse(w->ir, id, "this operation cannot be translated");
        return;
    }
    printf("{ void *p = ");
    put_address(w, id, lane);
    put_pattern(w, id, lane, "; $T old = LOAD($T, p); STORE($T, p, ");
    put_pattern(w, id, lane, atomics[operation]);
    printf("); ");
    if (shale_ir_type(w->ir, id)) {
        put_value(w, shale_ir_destination(w->ir, id).value, lane);
        printf(" = old; ");
    }
    printf("}");
}

static void put_lane(writer *w, shale_id id, uint32_t lane)
{
    if (is(w, id, "atomic_memory")) {
        put_atomic(w, id, lane);
    } else if (is(w, id, "store_memory")) {
        put_pattern(w, id, 0, "STORE($T, ");
        put_address(w, id, lane);
        put_pattern(w, id, lane, ", $2);");
    } else if (is(w, id, "store_register")) {
        put_value(w, shale_ir_operand(w->ir, id, 0), lane);
        put_pattern(w, id, lane, " = $1;");
    } else {
        /* The destination is a register if a store was folded in. */
        put_value(w, shale_ir_destination(w->ir, id).value, lane);
        put_pattern(w, id, 0, " = ($T)(");
        put_expression(w, id, lane);
        printf(");");
    }
}

static void put_region(writer *w, shale_id region);

/* A branch only chooses the label of a region. Every region ends in a jump or a return. */
static void put_construct(writer *w, shale_id id)
{
    shale_ir *ir = w->ir;
    shale_id first = shale_ir_first(ir, id);
    if (is(w, id, "if")) {
        put_pattern(w, id, 0, "    if (!$0) ");
        printf("goto L%" PRIu32 ";\n", shale_ir_next(ir, first));
    } else if (is(w, id, "switch")) {
        put_pattern(w, id, 0, "    switch ($0) {\n");
        for (shale_id region = first; region; region = shale_ir_next(ir, region)) {
            for (uint32_t i = 0; i < shale_ir_literal_count(ir, region); i += 2)
                printf("    case %" PRIu64 "U:\n",
                       (uint64_t)shale_ir_literal(ir, region, i + 1) << 32 | shale_ir_literal(ir, region, i));
            printf("%s        goto L%" PRIu32 ";\n", shale_ir_has_flag(ir, region, "default") ? "    default:\n" : "",
                   region);
        }
        printf("    }\n");
    }
    for (shale_id region = first; region; region = shale_ir_next(ir, region))
        put_region(w, region);
    printf("L%" PRIu32 ":;\n", id);
}

static void put_region(writer *w, shale_id region)
{
    printf("L%" PRIu32 ":;\n", region);
    for (shale_id id = shale_ir_first(w->ir, region); id; id = shale_ir_next(w->ir, id)) {
        if (shale_ir_is_folded(w->ir, id) || is(w, id, "register") || is(w, id, "memory_barrier"))
            continue;
        if (shale_ir_first(w->ir, id)) {
            put_construct(w, id);
        } else if (is(w, id, "jump")) {
            printf("    goto L%" PRIu32 ";\n", shale_ir_target(w->ir, id));
        } else if (is(w, id, "return") || is(w, id, "unreachable")) {
            printf("    return;\n");
        } else if (is(w, id, "control_barrier")) {
            put_barrier(w, id);
        } else if (!shape_of(w, id).lanes) {
            shale_ir_refuse(w->ir, id, "this instruction cannot be translated");
        } else {
            for (uint32_t lane = 0; lane < shape_of(w, id).lanes; lane++) {
                printf("    ");
                put_lane(w, id, lane);
                printf("\n");
            }
        }
    }
}

/* ---- The module */

static void put_constant_data(const writer *w)
{
    printf("static u32 constant_data[] = {");
    for (shale_id id = shale_ir_first(w->ir, SHALE_IR_GLOBALS); id; id = shale_ir_next(w->ir, id)) {
        shale_placement placement;
        if (!shale_ir_placement(w->ir, id, &placement) || placement.space != SHALE_SPACE_CONSTANT)
            continue;
        shale_id words = shale_ir_operand(w->ir, id, 0);
        for (uint32_t i = 0; i < shale_ir_operand_count(w->ir, words); i++) {
            put_value(w, shale_ir_operand(w->ir, words, i), 0);
            printf(i % 8 == 7 ? ",\n" : ", ");
        }
    }
    printf("0};\n\n");
}

static void put_module(shale_ir *ir, const uint32_t size[3])
{
    shale_id entry = shale_ir_first(ir, SHALE_IR_ENTRY_POINTS);
    writer w = {.ir = ir, .body = shale_ir_first(ir, shale_ir_operand(ir, entry, 0))};
    shale_ir_set_folding(ir, SHALE_FOLD_SWIZZLE | SHALE_FOLD_REGISTERS);
    printf("/* Generated by shale's example to_c. */\n#define SHADER_IMPLEMENTATION\n#include \"to_c_runtime.h\"\n\n");
    printf("const char shader_name[] = \"");
    put_text(shale_ir_name(ir, entry, SHALE_IR_WHOLE));
    printf("\";\n");
    put_constant_data(&w);
    printf("static void shader(invocation *self)\n{\n");
    for_each(&w, w.body, declare, 0);
    put_region(&w, w.body);
    printf("}\n\nbool shader_run(const shader_dispatch *dispatch)\n{\n");
    printf("    shader_layout layout = {{%" PRIu32 ", %" PRIu32 ", %" PRIu32 "}, ", size[0], size[1], size[2]);
    printf("%" PRIu64 ", %" PRIu64 ", %" PRIu32 ", {constant_data, sizeof constant_data}};\n",
           shale_ir_memory_size(ir, SHALE_SPACE_SHARED), shale_ir_memory_size(ir, SHALE_SPACE_SCRATCH), w.most_saved);
    printf("    return run_workgroups(dispatch, layout, shader);\n}\n");
}

static bool report(const char *problem)
{
    if (*problem)
        fprintf(stderr, "error: %s\n", problem);
    return !*problem;
}

static bool succeeded(shale_result *result)
{
    bool is_good = report(shale_result_message(result));
    shale_result_free(result);
    return is_good;
}

static bool translate(const shale_module *module)
{
    shale_info *info = NULL;
    if (!succeeded(shale_module_info(module, &info)))
        return false;
    const shale_entry_point_info *entry = info->entry_points[0];
    shale_ir *ir = shale_ir_open(module);
    if (entry && (!strcmp(entry->stage, "GLCompute") || !strcmp(entry->stage, "Kernel")))
        put_module(ir, entry->workgroup_size[0] ? entry->workgroup_size : (const uint32_t[]){1, 1, 1});
    else
        shale_ir_refuse(ir, 0, "the first entry point must be a compute shader or a kernel");
    bool done = report(shale_ir_message(ir));
    shale_ir_close(ir);
    shale_info_free(info);
    return done;
}

static bool read_module(const char *path, shale_module **module)
{
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    char *bytes = size >= 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)size + 1) : NULL;
    if (!bytes)
        perror(path);
    bool done = bytes && succeeded(shale_module_read(bytes, fread(bytes, 1, (size_t)size, file), NULL, module));
    free(bytes);
    if (file)
        fclose(file);
    return done;
}

static bool specialize(shale_options *options, const char *text)
{
    char *end = NULL;
    uint32_t id = (uint32_t)strtoul(text, &end, 10);
    shale_scalar value = {SHALE_SCALAR_BITS, {.u = *end == '=' ? strtoull(end + 1, &end, 0) : 0}};
    return report(strchr(text, '=') && !*end ? "" : "a specialization constant is given as ID=BITS") &&
           shale_options_specialize(options, id, value) == SHALE_OK;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: to_c MODULE [ID=BITS]...\n", stderr);
        return 2;
    }
    shale_module *read = NULL;
    shale_module *lowered = NULL;
    shale_options *options = shale_options_create(NULL, NULL);
    bool done = options && shale_options_set_flags(options, SHALE_FREEZE_SPEC_CONSTANTS) == SHALE_OK &&
                shale_options_set_target(options, &target) == SHALE_OK;
    for (int i = 2; done && i < argc; i++)
        done = specialize(options, argv[i]);
    done = done && read_module(argv[1], &read) && succeeded(shale_module_derive(read, options, &lowered)) &&
           translate(lowered);
    shale_module_free(read);
    shale_module_free(lowered);
    shale_options_free(options);
    return done && fflush(stdout) == 0 ? 0 : 1;
}
