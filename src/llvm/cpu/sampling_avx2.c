/* On x86-64 this file is built with AVX2 and FMA, and used where the processor has those. */
#define ir_cpu_serve ir_cpu_serve_with_avx2
#include "llvm/cpu/sampling.c" /* NOLINT(bugprone-suspicious-include) */
