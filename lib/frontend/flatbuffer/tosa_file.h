// The reader of .tosa files, which are FlatBuffers of Arm's schema, versions 1.0 and 1.1.
//
//   tosa_schema.c  what the schema's numbers mean: operators, types, attributes and tensors
//   tosa_file.c    blocks, and the order in which their operators go to the builder
#ifndef TJ_FRONTEND_TOSA_FILE_H
#define TJ_FRONTEND_TOSA_FILE_H

#include "frontend/flatbuffer/flatbuffer.h"
#include "frontend/statement/build.h"

// The fields of the schema's tables.
enum { GRAPH_VERSION, GRAPH_REGIONS };
enum { VERSION_MAJOR, VERSION_MINOR, VERSION_PATCH, VERSION_DRAFT };
enum { REGION_NAME, REGION_BLOCKS };
enum { BLOCK_NAME, BLOCK_OPERATORS, BLOCK_TENSORS, BLOCK_INPUTS, BLOCK_OUTPUTS, BLOCK_SHAPES };
enum {
  OPERATOR_CODE,
  OPERATOR_ATTRIBUTE_CODE,
  OPERATOR_ATTRIBUTE,
  OPERATOR_INPUTS,
  OPERATOR_OUTPUTS
};
enum { SHAPE_NAME, SHAPE_RANK, SHAPE_DATA };
enum {
  TENSOR_NAME,
  TENSOR_SHAPE,
  TENSOR_TYPE,
  TENSOR_DATA,
  TENSOR_IS_VARIABLE,
  TENSOR_IS_UNRANKED,
  TENSOR_VARIABLE_NAME,
  TENSOR_OFFSET,
  TENSOR_SIZE,
  TENSOR_SCALE_TYPE,
};

// A tensor or a shape, as a block declares it.
typedef struct Declaration {
  const char *name;
  const char *variable; // the name of the variable that it is, or NULL
  TensorType type;
  uint64_t data, data_length;
} Declaration;

Module *read_tosa_file(Arena *arena, const void *bytes, size_t length,
                       const tj_graph_options *options);

void check_schema_version(Flatbuffer *f, Table version);
Declaration read_tensor_declaration(Flatbuffer *f, Table tensor);
Declaration read_shape_declaration(Flatbuffer *f, Table shape);
// The declaration's data, which is elided if there is none.
Attribute read_declared_values(Flatbuffer *f, const Declaration *declaration, const char *name);
// Messages will call the operator by `index`, its place in its block.
Statement start_operator(Flatbuffer *f, Builder *b, Table op, int index);
// `s` has its operands.
void read_operator_attributes(Flatbuffer *f, Builder *b, Table op, Statement *s);

#endif
