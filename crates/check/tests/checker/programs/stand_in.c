/* A compiler that ignores its input: its output is the file named by its first argument. */

#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    for (int i = 2; i + 1 < argc; i++)
        if (!strcmp(argv[i], "-o"))
            execlp("cp", "cp", argv[1], argv[i + 1], (char *)0);
    return 1;
}
