// Files are read, not mapped: one that shrinks under a mapping kills the process.
#include "frontend/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_BYTES (INT64_C(16) << 30)

static Location place(const Source *source) { return (Location){.file = source->name}; }

// Up to a chunk; 0 at the end. An `offset` of -1 reads on, as a pipe must.
static size_t read_chunk(Arena *arena, const Source *source, off_t offset, size_t most,
                         char *into) {
  most = MIN(most, SOURCE_CHUNK);
  ssize_t count = TEMP_FAILURE_RETRY(offset < 0 ? read(source->file, into, most)
                                                : pread(source->file, into, most, offset));
  if (count < 0) fail(arena, TJ_SYSTEM_ERROR, place(source), "cannot read the model: %m");
  return (size_t)count;
}

void source_read(Arena *arena, const Source *source, size_t offset, size_t length, char *into) {
  for (size_t done = 0, count; done < length; done += count)
    if (!(count = read_chunk(arena, source, (off_t)(offset + done), length - done, into + done)))
      fail(arena, TJ_SYSTEM_ERROR, place(source), "the file shrank while it was being read");
}

// The length of a string that goes on at `offset`, or 0 unless it plainly ends on this line.
static size_t string_length(Arena *arena, const Source *source, size_t offset, char *scratch) {
  char before = 0;
  for (size_t length = 0, count;
       (count = read_chunk(arena, source, (off_t)(offset + length), SOURCE_CHUNK, scratch));
       length += count) {
    const char *quote = memchr(scratch, '"', count);
    size_t run = quote ? (size_t)(quote - scratch) : count;
    if (memchr(scratch, '\n', run)) break;
    if (run) before = scratch[run - 1];
    if (quote) return before == '\\' ? 0 : length + run;
  }
  return 0;
}

// If the last chunk of `bytes` ends inside a hex string, leaves that string's digits in the file.
// `end` is the file offset after the chunk. Returns the offset to go on from.
static size_t leave_gap(Arena *arena, Source *source, char *bytes, size_t chunk, size_t end) {
  char *stop = bytes + source->length, *quote = memrchr(stop - chunk, '"', chunk);
  if (!quote || stop - quote < 3 || memcmp(quote, "\"0x", 3) != 0) return end;
  Gap gap = {(size_t)(quote + 3 - bytes), end - (size_t)(stop - quote - 3), 0};
  if (!(gap.length = string_length(arena, source, gap.offset, stop)) || gap.length < SOURCE_CHUNK)
    return end;
  PUSH(arena, source->gaps, gap);
  source->length = gap.at;
  return gap.offset + gap.length;
}

void source_load(Arena *arena, Source *source, const char *path) {
  struct stat status;
  if ((source->file = open(path, O_RDONLY | O_CLOEXEC)) < 0 || fstat(source->file, &status))
    fail(arena, TJ_SYSTEM_ERROR, place(source), "cannot open the model: %m");
  bool seekable = S_ISREG(status.st_mode), is_text = seekable;
  char *bytes = NULL;
  for (size_t capacity = 0, offset = 0, count = 1; count;) {
    if (MAX(offset, (size_t)status.st_size) > MAX_FILE_BYTES)
      fail(arena, TJ_BAD_MODEL, place(source), "the file is larger than the limit of 16 GiB");
    if (source->length + (size_t)2 * SOURCE_CHUNK > capacity) {
      capacity = (is_text ? 0 : (size_t)status.st_size) + 2 * (source->length + SOURCE_CHUNK);
      char *larger = arena_block(arena, capacity);
      if (bytes) memcpy(larger, bytes, source->length);
      arena_release(arena, bytes);
      source->bytes = bytes = larger;
    }
    count = read_chunk(arena, source, seekable ? (off_t)offset : -1, SOURCE_CHUNK,
                       bytes + source->length);
    if (!offset) is_text &= !memchr(bytes, 0, count);
    source->length += count;
    offset += count;
    if (is_text) offset = leave_gap(arena, source, bytes, count, offset);
  }
}

static int by_place(const void *at, const void *gap) {
  size_t a = *(const size_t *)at, b = ((const Gap *)gap)->at;
  return (a > b) - (a < b);
}

const Gap *source_gap(const Source *source, const char *at) {
  if (!source->gaps.count) return NULL;
  return bsearch(&(size_t){(size_t)(at - source->bytes)}, source->gaps.items,
                 (size_t)source->gaps.count, sizeof(Gap), by_place);
}
