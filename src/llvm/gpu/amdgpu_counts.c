/* Counts instructions and registers in the text of the code, which for an object comes from LLVM's disassembler. */
#include "llvm/gpu/amdgpu.h"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Object.h>
#include <stdlib.h>
#include <string.h>

typedef struct counts {
    uint32_t instructions, scalar_registers, vector_registers;
} counts;

/* A register is written as v7 or v[4:7]. */
static void count_line(counts *c, const char *line, const char *end)
{
    c->instructions++;
    for (const char *at = line; at + 2 < end; at++) {
        if (!strchr(" -|([", at[0]) || (at[1] != 'v' && at[1] != 's'))
            continue;
        const char *number = at[2] == '[' ? memchr(at, ':', (size_t)(end - at)) : at + 1;
        if (!number || number[1] < '0' || number[1] > '9')
            continue;
        uint32_t *most = at[1] == 'v' ? &c->vector_registers : &c->scalar_registers;
        uint32_t used = (uint32_t)strtoul(number + 1, NULL, 10) + 1;
        *most = IR_MAX(*most, used);
    }
}

static void count_assembly(counts *c, const char *text)
{
    for (const char *end = NULL; (end = strchr(text, '\n')) && strncmp(text, ".Lfunc_end", 10) != 0; text = end + 1)
        if (text[0] == '\t' && text[1] >= 'a' && text[1] <= 'z')
            count_line(c, text, end);
}

static void count_code(counts *c, const ir_gpu *g, const char *code, uint64_t size)
{
    LLVMDisasmContextRef disassembler =
        LLVMCreateDisasmCPU(LLVMGetTarget(g->t->module), g->processor, NULL, 0, NULL, NULL);
    char line[256];
    for (uint64_t at = 0; disassembler && at < size;) {
        size_t length = LLVMDisasmInstruction(disassembler, (uint8_t *)code + at, size - at, at, line, sizeof line);
        if (!length)
            break;
        count_line(c, line, line + strlen(line));
        at += length;
    }
    LLVMDisasmDispose(disassembler);
}

static void count_object(counts *c, const ir_gpu *g)
{
    LLVMMemoryBufferRef bytes = LLVMCreateMemoryBufferWithMemoryRange(g->t->output, g->t->output_size, "", false);
    char *problem = NULL;
    LLVMBinaryRef object = LLVMCreateBinary(bytes, NULL, &problem);
    if (object) {
        size_t length = 0;
        const char *name = LLVMGetValueName2(g->function, &length);
        LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(object);
        LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(object);
        for (; symbol && !LLVMObjectFileIsSymbolIteratorAtEnd(object, symbol); LLVMMoveToNextSymbol(symbol))
            if (strcmp(LLVMGetSymbolName(symbol), name) == 0) {
                LLVMMoveToContainingSection(section, symbol);
                count_code(c, g, LLVMGetSectionContents(section) + LLVMGetSymbolAddress(symbol),
                           LLVMGetSymbolSize(symbol));
            }
        LLVMDisposeSectionIterator(section);
        LLVMDisposeSymbolIterator(symbol);
        LLVMDisposeBinary(object);
    }
    LLVMDisposeMessage(problem);
    LLVMDisposeMemoryBuffer(bytes);
}

void ir_amd_report_counts(const ir_gpu *g)
{
    counts c = {0};
    if (g->t->options->output == SHALE_LLVM_OBJECT)
        count_object(&c, g);
    else
        count_assembly(&c, g->t->output);
    ir_log(g->t->context, SHALE_LOG_INFO, SHALE_NO_OFFSET,
           "%u instructions, %u SGPRs, %u VGPRs, %u bytes of shared memory", c.instructions, c.scalar_registers,
           c.vector_registers, g->shared_bytes);
}
