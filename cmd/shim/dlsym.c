/*
 * A program that opens libibverbs with dlopen() looks its verbs up in that handle, which bypasses a
 * preloaded library. So the shim also replaces dlsym() and dlvsym().
 *
 * The loader takes the caller of these functions from the return address, to resolve RTLD_NEXT. The
 * shim must therefore jump to the real function and leave no frame of its own. C cannot promise
 * that: even musttail yields to some flags of clang 14. So the two functions are in assembly, and
 * on an architecture that is missing below the shim replaces neither.
 */
#include "cmd/shim/shim.h"

static bool is_wrapped(const void *handle, const char *name)
{
	return handle != RTLD_NEXT && wrapped_verb(name) != WRAPPED;
}

static void *dlsym_verb(void *handle, const char *name)
{
	return substitute_verb(wrapped_verb(name), next_dlsym()(handle, name));
}

static void *dlvsym_verb(void *handle, const char *name, const char *version)
{
	return substitute_verb(wrapped_verb(name), next_dlvsym()(handle, name, version));
}

dlsym_fn *choose_dlsym(const void *handle, const char *name)
{
	return is_wrapped(handle, name) ? dlsym_verb : next_dlsym();
}

dlvsym_fn *choose_dlvsym(const void *handle, const char *name)
{
	return is_wrapped(handle, name) ? dlvsym_verb : next_dlvsym();
}

/* Each of these saves three arguments, calls choose_NAME(), restores them and jumps to the result.
 */
#if defined(__x86_64__)
#define JUMP_TO_CHOICE(name)                         \
	"endbr64; push %rdi; push %rsi; push %rdx\n" \
	"call choose_" name "\n"                     \
	"pop %rdx; pop %rsi; pop %rdi; jmp *%rax\n"
#elif defined(__aarch64__)
#define JUMP_TO_CHOICE(name)                                                   \
	"hint 34 /* bti c */; stp x0, x1, [sp, -32]!; stp x2, x30, [sp, 16]\n" \
	"bl choose_" name "; mov x16, x0\n"                                    \
	"ldp x2, x30, [sp, 16]; ldp x0, x1, [sp], 32; br x16\n"
#elif defined(__powerpc64__) && _CALL_ELF == 2
#define JUMP_TO_CHOICE(name)                                                               \
	"addis 2, 12, .TOC.-" name "@ha; addi 2, 2, .TOC.-" name "@l\n"                    \
	".localentry " name ", .-" name "\n"                                               \
	"mflr 0; std 0, 16(1); stdu 1, -64(1); std 3, 32(1); std 4, 40(1); std 5, 48(1)\n" \
	"bl choose_" name "; nop; mr 12, 3; mtctr 12\n"                                    \
	"ld 3, 32(1); ld 4, 40(1); ld 5, 48(1); addi 1, 1, 64; ld 0, 16(1); mtlr 0; bctr\n"
#elif defined(__riscv) && __riscv_xlen == 64
#define JUMP_TO_CHOICE(name)                                                           \
	"addi sp, sp, -32; sd a0, 0(sp); sd a1, 8(sp); sd a2, 16(sp); sd ra, 24(sp)\n" \
	"call choose_" name "; mv t1, a0\n"                                            \
	"ld a0, 0(sp); ld a1, 8(sp); ld a2, 16(sp); ld ra, 24(sp); addi sp, sp, 32; jr t1\n"
#elif defined(__s390x__)
#define JUMP_TO_CHOICE(name)                          \
	"stmg %r2, %r15, 16(%r15); aghi %r15, -160\n" \
	"brasl %r14, choose_" name "; lgr %r1, %r2\n" \
	"lmg %r2, %r15, 176(%r15); br %r1\n"
#endif

#ifdef JUMP_TO_CHOICE
#define DEFINE_FUNCTION(name)                                                             \
	__asm__(".pushsection .text; .balign 16; .globl " name "; .type " name            \
		", @function\n" name ":\n" JUMP_TO_CHOICE(name) ".size " name ", .-" name \
								"; .popsection")

DEFINE_FUNCTION("dlsym");
DEFINE_FUNCTION("dlvsym");
#endif
