/* Two threads, a child and the main thread all run one loop. With OFF, the second thread and the child differ. */

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef OFF
#define OFF 0
#endif

static pthread_barrier_t together;

static void *work(void *argument) {
    long who = (long)argument;
    long marker = who + (who && who % 2 == 0 ? OFF : 0), sum = 0;
    if (who == 1 || who == 2)
        pthread_barrier_wait(&together);
    for (int i = 0; i < 25; i++)
        sum += i * who; // shared
    return 0;
}

int main(void) {
    pthread_t first, second;
    pthread_barrier_init(&together, 0, 2);
    pthread_create(&first, 0, work, (void *)1);
    pthread_create(&second, 0, work, (void *)2);
    work(0);
    pthread_join(first, 0);
    pthread_join(second, 0);
    if (!fork())
        _exit(work((void *)4) != 0);
    wait(0);
}
