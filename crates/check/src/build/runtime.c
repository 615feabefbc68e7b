/* Linked into the reference. It gives memory that the source leaves undefined a content, and
   everything a position, that differ from run to run, so that whatever depends on them shows itself. */

char *getenv(const char *);
int atoi(const char *);
int mallopt(int, int);
void *sbrk(long);

enum { M_PERTURB = -6 };

static unsigned char filler;

/* This file is linked first, so these move the program's code and data. */
#define TEXT(number) #number
#define GAP(section, size) __asm__(".pushsection " section "\n.skip " TEXT(size) "\n.balign 4\n.popsection")
GAP(".text", SHIFT);
GAP(".rodata", SHIFT);
GAP(".data", SHIFT);
GAP(".bss", SHIFT);

__attribute__((constructor(101))) static void vary(void) {
    const char *fill = getenv("CANDOR_CHECK_FILL"), *shift = getenv("CANDOR_CHECK_SHIFT");
    filler = atoi(fill);
    /* The ninth bit keeps the setting on when its byte is 0. */
    mallopt(M_PERTURB, 0x100 | (unsigned char)~filler);
    sbrk(atoi(shift));
}

void __candor_check_fill(void *start, unsigned long long size, unsigned long long count) {
    __builtin_memset(start, filler, size * count);
}
