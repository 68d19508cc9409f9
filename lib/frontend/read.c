// Tells a model's format by its first bytes, and passes it to that reader.
#include <string.h>

#include "frontend/flatbuffer/tosa_file.h"
#include "frontend/mlir/mlir.h"

// Files that people mistake for models.
static const struct {
  size_t offset;
  const char *magic, *message;
} others[] = {
    {0, "ML\xEFR", "this is MLIR bytecode; convert it to text with: mlir-opt MODEL -o model.mlir"},
    {4, "TFL3", "this is a TFLite model; convert it to TOSA with tosa-converter-for-tflite"},
    {0, "\x93NUMPY", "this is a NumPy array, not a model"},
    {0, "PK\3\4",
     "this is a zip archive, such as PyTorch and Keras save; convert the model to TOSA first"},
    {0, "\xFF\xFE", "this is UTF-16 text; save it as UTF-8"},
    {0, "\xFE\xFF", "this is UTF-16 text; save it as UTF-8"},
};

static bool holds_at(const Source *source, size_t offset, const char *magic) {
  size_t length = strlen(magic);
  return source->length >= offset + length && !memcmp(source->bytes + offset, magic, length);
}

Module *module_read(Arena *arena, const Source *source, const tj_graph_options *options) {
  tj_graph_options own = *options;
  own.name = arena_format(arena, "%s", source->name);
  // The offset before a FlatBuffer's identifier is under 2^24 in practice, and text has no NUL.
  if (holds_at(source, 4, "TOSA") && memchr(source->bytes, 0, 4))
    return read_tosa_file(arena, source->bytes, source->length, &own);
  for (int i = 0; i < COUNT_OF(others); i++)
    if (holds_at(source, others[i].offset, others[i].magic))
      fail(arena, TJ_BAD_MODEL, (Location){.file = own.name}, "%s", others[i].message);
  return read_mlir(arena, source, &own);
}
