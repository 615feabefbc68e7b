/* Linked into the reference. It gives memory that the source leaves undefined a content, and
   everything a position, that differ from run to run, so that whatever depends on them shows itself. */

char *getenv(const char *);
int atoi(const char *);

static unsigned char filler;

#ifdef __hexagon__
/* musl cannot be told to fill the heap, so the linker leads its functions through these. */
void *__real_malloc(unsigned), *__real_realloc(void *, unsigned);
void __real_free(void *);
unsigned malloc_usable_size(void *);

static void *filled_from(unsigned start, char *block) {
    unsigned size = block ? malloc_usable_size(block) : 0;
    if (start < size) __builtin_memset(block + start, filler, size - start);
    return block;
}

void *__wrap_malloc(unsigned size) { return filled_from(0, __real_malloc(size)); }
void __wrap_free(void *block) { __real_free(filled_from(0, block)); }

void *__wrap_realloc(void *block, unsigned size) {
    unsigned kept = block ? malloc_usable_size(block) : 0;
    return filled_from(kept, __real_realloc(block, size));
}

/* Small blocks are kept by size, so each size needs a shift of its own. */
static void vary_heap(int shift) {
    for (unsigned size = 8; size <= 1 << 15; size *= 2)
        for (int count = shift % 7; count > 0; count--) __real_malloc(size);
    __real_malloc(shift);
}
#else
int mallopt(int, int);
void *sbrk(long);

enum { M_PERTURB = -6 };

static void vary_heap(int shift) {
    /* The ninth bit keeps the setting on when its byte is 0. */
    mallopt(M_PERTURB, 0x100 | (unsigned char)~filler);
    sbrk(shift);
}
#endif

/* This file is linked first, so these move the program's code and data. */
#define TEXT(number) #number
#define GAP(section, size) __asm__(".pushsection " section "\n.skip " TEXT(size) "\n.balign 4\n.popsection")
GAP(".text", SHIFT);
GAP(".rodata", SHIFT);
GAP(".data", SHIFT);
GAP(".bss", SHIFT);

__attribute__((constructor(101))) static void vary(void) {
    const char *fill = getenv("CANDOR_CHECK_FILL"), *shift = getenv("CANDOR_CHECK_SHIFT");
    if (!fill || !shift) return;
    filler = atoi(fill);
    vary_heap(atoi(shift));
}

/* Each library has a copy of its own. */
__attribute__((visibility("hidden")))
void __candor_check_fill(void *start, unsigned long long size, unsigned long long count) {
    __builtin_memset(start, filler, size * count);
}
