// The processor traps after every instruction, and the unwinder must find the outer frame and its registers each time:
// in prologues, in epilogues, and in blocks that are laid out after one.
// targets: x86_64
// flags: -fstack-clash-protection
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <unwind.h>

#define NOINLINE __attribute__((noinline))

static volatile long sink;
static int steps, lost, changed;

NOINLINE static long leaf(long n) { volatile long small[4] = {n}; return small[0]; }
NOINLINE static long keeps(long a, long b, long c, long d, long e, long f) { return leaf(a) + leaf(b) * c + d * e - f * a; }
NOINLINE static long early(long n) { return n < 2 ? n : early(n - 1) * early(n - 2) + n; }
NOINLINE static long large(long n) { volatile char pages[9000]; pages[n] = 1; return leaf(pages[n]) + n; }
NOINLINE static long huge(long n) { volatile char pages[40000]; pages[n] = 1; return leaf(pages[n]) + n; }
NOINLINE static long last(long n) { sink = leaf(n); return keeps(n, 2, 3, 4, 5, 6); }

NOINLINE static long dynamic(long n) {
    _Alignas(64) volatile char fixed[8] = {1};
    volatile char *more = alloca(n);
    more[0] = fixed[0];
    return leaf(more[0]) + n;
}

NOINLINE static void all(void) { sink = early(sink + 4) + large(1) + huge(2) + last(3) + dynamic(5000); }

NOINLINE static void flip_trap_flag(void) {
    __asm__ volatile("pushfq; xorq $0x100, (%%rsp); popfq" ::: "memory");
}

NOINLINE static void outer(void) { flip_trap_flag(); all(); flip_trap_flag(); sink = 0; }

// The first frame that is further out than `outer` is `main`'s, whose registers do not change meanwhile.
struct walk { int is_in_assembly, passed_outer; uintptr_t digest; };

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *state) {
    static const int callee_saved[] = {3, 6, 12, 13, 14, 15};
    struct walk *walk = state;
    if (walk->passed_outer) {
        walk->digest = _Unwind_GetCFA(frame) ^ _Unwind_GetIP(frame);
        for (int i = 0; i < 6; i++) walk->digest = walk->digest * 31 + _Unwind_GetGR(frame, callee_saved[i]);
        return _URC_END_OF_STACK;
    }
    walk->is_in_assembly = _Unwind_GetRegionStart(frame) == (uintptr_t)flip_trap_flag;
    walk->passed_outer = _Unwind_GetRegionStart(frame) == (uintptr_t)outer;
    return walk->is_in_assembly ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static void on_step(int signal) {
    static uintptr_t first;
    struct walk walk = {0};
    _Unwind_Backtrace(visit, &walk);
    if (walk.is_in_assembly) return;
    if (steps++ == 0) first = walk.digest;
    lost += !walk.passed_outer;
    changed += walk.digest != first;
}

int main(void) {
    signal(SIGTRAP, on_step);
    outer();
    return steps < 100 || lost || changed;
}
