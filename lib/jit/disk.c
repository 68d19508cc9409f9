// Machine code on disk. An entry is one file, named by a hash of its key, that holds a checksum,
// the whole key and the object. The key begins with all else that the code depends on: our build,
// LLVM and the processor. Files appear by rename, so processes can share a folder with no locks.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <llvm-c/Core.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "jit/jit.h"

#define PREFIX "tosa-kernel-"
enum { LEAST_LIMIT = 1 << 20, LARGEST_ENTRY = 64 << 20, TRIMS_PER_LIMIT = 8 };
enum { LONGEST_WRITE_SECONDS = 600 };

struct Disk {
  int folder;
  const char *stamp;
  int64_t limit;
  atomic_int_fast64_t room; // bytes to write before the next look at the folder's size
};

// The linker's name for our own ELF header, after which come the notes with the build's id.
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden"))); // NOLINT

static uint64_t build_id(void) {
  const char *base = (const char *)&__ehdr_start;
  const ElfW(Phdr) *segments = (const void *)(base + __ehdr_start.e_phoff);
  uint64_t id = 0;
  for (int i = 0; i < __ehdr_start.e_phnum; i++)
    if (segments[i].p_type == PT_NOTE)
      id ^= hash_bytes(base + segments[i].p_offset, segments[i].p_filesz);
  return id;
}

static bool is_private(const struct stat *status) {
  return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

Disk *disk_open(Arena *arena, const char *path, const Target *target, size_t cache_bytes) {
  unsigned version[3];
  LLVMGetVersion(&version[0], &version[1], &version[2]);
  Disk *disk = NEW(arena, Disk);
  disk->limit = MAX(LEAST_LIMIT, (int64_t)MIN(cache_bytes, INT64_MAX / 4) * 4);
  disk->stamp = arena_format(arena, "%016" PRIx64 " %u.%u.%u %s %s %016" PRIx64 "\n", build_id(),
                             version[0], version[1], version[2], target->triple, target->cpu,
                             hash_bytes(target->features, strlen(target->features)));
  char *parent = arena_string(arena, path, strlen(path));
  for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(parent, S_IRWXU);
  }
  struct stat status;
  if ((mkdir(path, S_IRWXU) && errno != EEXIST) ||
      (disk->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
    fail(arena, TJ_SYSTEM_ERROR, NOWHERE, "cannot open the cache folder %s: %m", path);
  if (fstat(disk->folder, &status) || !is_private(&status)) {
    close(disk->folder);
    fail(arena, TJ_SYSTEM_ERROR, NOWHERE,
         "others can write to the cache folder %s, and it holds code that would be run", path);
  }
  return disk;
}

void disk_close(Disk *disk) {
  if (disk) close(disk->folder);
}

// What an entry holds between its checksum and its object.
static Bytes heading(const Disk *disk, Arena *arena, Bytes key) {
  const char *start = arena_format(arena, "%s%zu\n", disk->stamp, key.length);
  size_t length = strlen(start);
  char *data = arena_array(arena, length + key.length + 1, 1);
  memcpy(stpcpy(data, start), key.data, key.length);
  return (Bytes){data, length + key.length};
}

static const char *file_name(Arena *arena, Bytes head) {
  return arena_format(arena, PREFIX "%016" PRIx64, hash_bytes(head.data, head.length));
}

Bytes disk_read(const Disk *disk, Arena *arena, Bytes key) {
  Bytes head = heading(disk, arena, key);
  const char *name = file_name(arena, head);
  struct stat status;
  uint64_t checksum;
  if (fstatat(disk->folder, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode) ||
      !is_private(&status) || status.st_size > LARGEST_ENTRY ||
      (size_t)status.st_size <= sizeof checksum + head.length)
    return (Bytes){0};
  size_t length = (size_t)status.st_size - sizeof checksum;
  char *data = arena_block(arena, length);
  int file = openat(disk->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return (Bytes){0};
  bool whole = read(file, &checksum, sizeof checksum) == sizeof checksum &&
               read(file, data, length) == (ssize_t)length;
  futimens(file, NULL); // trimming goes by the time of last use
  close(file);
  if (!whole || checksum != hash_bytes(data, length) || memcmp(data, head.data, head.length) != 0)
    return (Bytes){0};
  return (Bytes){data + head.length, length - head.length};
}

typedef struct File {
  const char *name;
  int64_t bytes, time;
} File;

typedef struct Listing {
  Arena *arena;
  DIR *folder;
  LIST(File) files;
} Listing;

// A partial file, whose writer must have been killed.
static bool is_abandoned(const char *name, const struct stat *status) {
  return strchr(name, '.') && status->st_mtime < time(NULL) - LONGEST_WRITE_SECONDS;
}

static void sweep_and_list(void *context) {
  Listing *listing = context;
  int folder = dirfd(listing->folder);
  for (struct dirent *file; (file = readdir(listing->folder));) { // NOLINT(concurrency-mt-unsafe)
    const char *name = file->d_name;
    struct stat status;
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0 ||
        fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW))
      continue;
    if (is_abandoned(name, &status))
      unlinkat(folder, name, 0);
    else
      PUSH(listing->arena, listing->files,
           (File){arena_string(listing->arena, name, strlen(name)), status.st_size,
                  status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec});
  }
}

static int newest_first(const void *a, const void *b) {
  int64_t x = ((const File *)a)->time, y = ((const File *)b)->time;
  return (x < y) - (x > y);
}

// Leaves room for what may be written before the next trim. Files of others are never touched.
static void trim(Disk *disk, Arena *arena) {
  int descriptor = openat(disk->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  Listing listing = {arena, descriptor < 0 ? NULL : fdopendir(descriptor), {0}};
  if (!listing.folder) {
    if (descriptor >= 0) close(descriptor);
    return;
  }
  tj_status status = arena_try(arena, arena->error, sweep_and_list, &listing);
  closedir(listing.folder);
  fail_unless_ok(arena, status);
  if (listing.files.count)
    qsort(listing.files.items, (size_t)listing.files.count, sizeof(File), newest_first);
  int64_t room = disk->limit - disk->limit / TRIMS_PER_LIMIT;
  for (int i = 0; i < listing.files.count; i++)
    if ((room -= listing.files.items[i].bytes) < 0)
      unlinkat(disk->folder, listing.files.items[i].name, 0);
}

void disk_write(Disk *disk, Arena *arena, Bytes key, Bytes object) {
  Bytes head = heading(disk, arena, key);
  const char *name = file_name(arena, head);
  const char *partial = arena_format(arena, "%s.%d", name, gettid());
  size_t length = sizeof(uint64_t) + head.length + object.length;
  uint64_t *entry = arena_block(arena, length);
  memcpy(mempcpy(entry + 1, head.data, head.length), object.data, object.length);
  *entry = hash_bytes(entry + 1, length - sizeof *entry);

  int file = openat(disk->folder, partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW,
                    S_IRUSR | S_IWUSR);
  if (file < 0) return;
  bool whole = write(file, entry, length) == (ssize_t)length;
  if (close(file) || !whole || renameat(disk->folder, partial, disk->folder, name))
    unlinkat(disk->folder, partial, 0);
  if (atomic_fetch_sub(&disk->room, (int64_t)length) > (int64_t)length) return;
  atomic_store(&disk->room, disk->limit / TRIMS_PER_LIMIT);
  trim(disk, arena);
}
