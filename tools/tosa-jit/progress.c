// A line that says what is taking so long. The library's calls block and report nothing, so a
// thread draws it: once a second, until a semaphore tells it to stop.
#include "system.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#define ERASE_LINE "\r\033[K"

static struct {
  const char *activity; // NULL while no thread runs
  pthread_t thread;
  sem_t stop;
} progress;

static void *draw(void *unused) {
  struct timespec next;
  clock_gettime(CLOCK_MONOTONIC, &next);
  int seconds = 0;
  for (next.tv_sec++; sem_clockwait(&progress.stop, CLOCK_MONOTONIC, &next) != 0;) {
    if (errno != ETIMEDOUT) continue;
    fprintf(stderr, ERASE_LINE "%s... %d s", progress.activity, ++seconds);
    fflush(stderr);
    next.tv_sec++;
  }
  if (seconds) fputs(ERASE_LINE, stderr);
  fflush(stderr);
  return unused;
}

void progress_start(const char *activity) {
  progress_stop();
  if (!is_terminal(stderr)) return;
  sem_init(&progress.stop, 0, 0);
  progress.activity = activity;
  if (pthread_create(&progress.thread, NULL, draw, NULL) != 0) progress.activity = NULL;
}

void progress_stop(void) {
  if (!progress.activity) return;
  sem_post(&progress.stop);
  pthread_join(progress.thread, NULL);
  sem_destroy(&progress.stop);
  progress.activity = NULL;
}

void write_to_stdout(void *unused, const char *text, size_t length) {
  (void)unused;
  progress_stop();
  fwrite(text, 1, length, stdout);
}
