// Preloaded into the tool, this kills it halfway through its first write to a regular file.
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int file, const void *data, size_t bytes) {
  struct stat status;
  if (fstat(file, &status) || !S_ISREG(status.st_mode))
    return syscall(SYS_write, file, data, bytes);
  syscall(SYS_write, file, data, bytes / 2);
  return kill(getpid(), SIGKILL);
}
