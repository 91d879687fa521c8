/* Most changes to bytes break a word, so most changes here are to whole words and lines. */
#include "fuzz.h"

#include "ir/opcodes.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_PIECE = 256, TRIES = 40 };

typedef struct text {
    uint64_t random;
    char *data;
    size_t size, room;
} text;

typedef struct span {
    size_t start, end;
} span;

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("_%@.", c));
}

static bool is_in_line(char c)
{
    return c != '\n';
}

static span any_span(text *t, bool (*is_inside)(char c))
{
    span s = {.start = fuzz_below(&t->random, (uint32_t)t->size)};
    for (s.end = s.start; s.end < t->size && is_inside(t->data[s.end]);)
        s.end++;
    while (s.start && is_inside(t->data[s.start - 1]))
        s.start--;
    return s;
}

static span any_line(text *t)
{
    span line = any_span(t, is_in_line);
    line.end += line.end < t->size;
    return line;
}

static void replace(text *t, span old, const char *with, size_t length)
{
    char copy[LONGEST_PIECE];
    if (length > sizeof copy || t->size - (old.end - old.start) + length > t->room)
        return;
    memcpy(copy, with, length);
    memmove(t->data + old.start + length, t->data + old.end, t->size - old.end);
    memcpy(t->data + old.start, copy, length);
    t->size += length - (old.end - old.start);
}

static void replace_by_one_of(text *t, span old, const char *list)
{
    const char *word = list + fuzz_below(&t->random, (uint32_t)strlen(list));
    while (word > list && word[-1] != ' ')
        word--;
    replace(t, old, word, strcspn(word, " "));
}

static int kind_of(const char *word, size_t length)
{
    const unsigned char first = (unsigned char)*word;
    if (length > 1 && strchr("fiu", first) && isdigit((unsigned char)word[1]))
        return 't';
    if (isalpha(first))
        return isupper(first) ? 'A' : 'a';
    return isdigit(first) ? '0' : first;
}

/* For another of the same kind. */
static void change_word(text *t, span old)
{
    const int kind = kind_of(t->data + old.start, old.end - old.start);
    const bool invents = fuzz_below(&t->random, 2);
    if (invents && kind == 't') {
        replace_by_one_of(t, old,
                          "bool u8 i16 u32 i32 u64 f16 f32 f64 u32x1 u32x2 i32x3 f32x4 f16x2 f64x3 u8x16 f32x20");
    } else if (invents && kind == '0') {
        replace_by_one_of(t, old, "0 1 2 3 4 5 8 16 31 32 33 64 255 4096 65536 2147483647 2147483648 4294967295 undef");
    } else if (invents && kind == 'A') {
        replace_by_one_of(t, old,
                          "Input Output Private Function Workgroup Uniform StorageBuffer PushConstant "
                          "UniformConstant PhysicalStorageBuffer Vertex Fragment Geometry GLCompute Kernel");
    } else if (invents && kind == 'a') {
        const char *name = ir_op_name((ir_op)fuzz_below(&t->random, IR_OP_COUNT));
        replace(t, old, name, strlen(name));
    } else {
        for (int i = 0; i < TRIES; i++) {
            const span other = any_span(t, is_in_word);
            if (other.end > other.start && kind_of(t->data + other.start, other.end - other.start) == kind) {
                replace(t, old, t->data + other.start, other.end - other.start);
                return;
            }
        }
    }
}

size_t fuzz_mutate_text(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    text t = {seed, (char *)data, size, room};
    const uint32_t choice = size ? fuzz_below(&t.random, 10) : 0;
    if (choice == 0)
        return LLVMFuzzerMutate(data, size, room);
    const span chosen = choice < 3 ? any_line(&t) : any_span(&t, is_in_word);
    if (choice == 1) {
        replace(&t, chosen, "", 0);
    } else if (choice == 2) {
        const size_t at = any_line(&t).start;
        replace(&t, (span){at, at}, t.data + chosen.start, chosen.end - chosen.start);
    } else if (chosen.end > chosen.start) {
        change_word(&t, chosen);
    }
    return t.size;
}
