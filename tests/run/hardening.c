// Each of the three protections is seen at work. Without its flag, its line differs or the program crashes.
// targets: x86_64
// flags: -fstack-protector-strong -fstack-clash-protection -fcf-protection
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))
enum { PAGE = 4096, BELOW = 64 * PAGE, STACK = 2 * PAGE };

static sigjmp_buf escape;
static volatile unsigned size;
static char *barrier;

void __stack_chk_fail(void) { siglongjmp(escape, 1); }
static void on_fault(int signal, siginfo_t *fault, void *context) {
    siglongjmp(escape, (char *)fault->si_addr >= barrier && (char *)fault->si_addr < barrier + PAGE ? 1 : 2);
}

NOINLINE static void use(volatile char *memory) { *memory = 1; }
NOINLINE static void overrun(void) { char small[4]; memset(small, 'x', size); use(small); }
NOINLINE static void a_few_pages(void) { char array[4 * PAGE - 64]; use(array); }
NOINLINE static void many_pages(void) { char array[20 * PAGE]; use(array); }
NOINLINE static void aligned_pages(void) { _Alignas(256) char array[20 * PAGE]; use(array); }
NOINLINE static void dynamic_pages(void) { use(alloca(size)); }

// Runs a function on a small stack, below which lie one forbidden page and then memory that may be written.
static int meets_barrier(void (*function)(void)) {
    static ucontext_t inside, outside;
    int outcome = sigsetjmp(escape, 1);
    if (outcome) return outcome;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = barrier + PAGE, .ss_size = STACK};
    inside.uc_link = &outside;
    makecontext(&inside, function, 0);
    swapcontext(&outside, &inside);
    return 0;
}

#ifdef __aarch64__
// Any kind of `bti`, or the instruction that signs the return address.
static int is_landing(const void *code) { return (*(unsigned *)code & ~0xc0) == 0xd503241f || *(unsigned *)code == 0xd503233f; }
#else
static int is_landing(const void *code) { return memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0; }
#endif

int main(void) {
    size = 4;
    overrun();
    size = 24;
    if (sigsetjmp(escape, 1)) puts("overrun caught"); else overrun();

    static char handler_stack[16 * PAGE];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
    barrier = (char *)mmap(0, BELOW + PAGE + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + BELOW;
    mprotect(barrier, PAGE, PROT_NONE);
    size = 20 * PAGE;
    void (*const functions[])(void) = {a_few_pages, many_pages, aligned_pages, dynamic_pages};
    for (int i = 0; i < 4; i++) printf("barrier %d\n", meets_barrier(functions[i]));
    for (int i = 0; i < 4; i++) functions[i]();

    void *volatile label = size ? &&landing : &&other;
    goto *label;
other:
    return 1;
landing:
    printf("landings %d %d\n", is_landing(overrun), is_landing(label));
}
