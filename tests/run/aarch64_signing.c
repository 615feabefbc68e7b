// Every function signs its return address with the second key, and the unwinder must authenticate with that one.
// targets: aarch64
// flags: -mbranch-protection=pac-ret+leaf+b-key+bti
#include <stdio.h>
#include <unwind.h>

static _Unwind_Reason_Code count(struct _Unwind_Context *context, void *frames) {
    ++*(int *)frames;
    return _URC_NO_REASON;
}

__attribute__((noinline)) int depth(int more) {
    volatile int frames = 0;
    if (more)
        frames = depth(more - 1);
    else
        _Unwind_Backtrace(count, (int *)&frames);
    return frames;
}

int main(void) { printf("%d\n", depth(5) - depth(0)); }
