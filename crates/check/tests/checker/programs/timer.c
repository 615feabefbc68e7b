/* A field that a timer changes at another hit in each run. The number of the run stands in for the time. */

#include <fcntl.h>
#include <unistd.h>

#ifndef STEP
#define STEP 1
#endif

struct client {
    int peak, served;
};

static struct client only;

__attribute__((noinline)) void serve(struct client *client) {
    client->served += STEP; // serving
}

int main(int count, char **words) {
    int runs = open(words[1], O_WRONLY | O_APPEND);
    write(runs, "", 1);
    for (int turn = 0; turn < 20; turn++) {
        only.peak = turn == lseek(runs, 0, SEEK_CUR);
        serve(&only);
    }
}
