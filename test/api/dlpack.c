// What tosa_jit_dlpack.h accepts and refuses.
#include "harness.h"
#include "tosa_jit_dlpack.h"

static void test_every_type_comes_back(void) {
  for (tj_type type = 0; type < TJ_TYPE_COUNT; type++) {
    tj_tensor tensor = {.type = type, .rank = 2, .shape = {2, 3}}, back = {0};
    DLManagedTensor *managed;
    CHECK(tj_tensor_allocate_dlpack(&tensor, &managed, NULL) == TJ_OK);
    CHECK((uintptr_t)tensor.data % 256 == 0);
    memset(tensor.data, 0, tj_tensor_bytes(&tensor));
    CHECK(!tj_tensor_from_dlpack(&managed->dl_tensor, &(tj_port){.type = type}, &back, NULL));
    CHECK(back.type == type && back.data == tensor.data && back.rank == 2 && back.shape[1] == 3);
    CHECK(!tj_tensor_from_dlpack(&managed->dl_tensor, NULL, &back, NULL));
    CHECK(back.type == (type == TJ_I4                        ? TJ_I8
                        : type == TJ_I48 || type == TJ_SHAPE ? TJ_I64
                                                             : type));
    managed->deleter(managed);
  }
}

static bool refused(DLTensor source, const char *cause) {
  tj_tensor tensor;
  return tj_tensor_from_dlpack(&source, NULL, &tensor, &error) && strstr(error.message, cause);
}

static void test_layouts(void) {
  float data[7];
  const DLTensor good = {
      data, {kDLCPU, 0}, 3, {kDLFloat, 32, 1}, (int64_t[]){2, 1, 3}, (int64_t[]){3, 99, 1}, 4};
  tj_tensor tensor;
  CHECK(!tj_tensor_from_dlpack(&good, NULL, &tensor, NULL) && tensor.data == data + 1);

  DLTensor bad = good;
  bad.strides = (int64_t[]){1, 1, 2};
  CHECK(refused(bad, "not dense"));
  bad.shape = (int64_t[]){2, 0, 3};
  CHECK(refused(bad, "empty"));
  bad.shape = (int64_t[]){INT64_MAX, 2, 3};
  CHECK(refused(bad, "too large"));
  bad.dtype.lanes = 4;
  CHECK(refused(bad, "4 lanes"));
  bad.device.device_type = kDLCUDA;
  CHECK(refused(bad, "not the CPU"));
  bad.shape = NULL;
  CHECK(refused(bad, "null"));
  CHECK(tj_tensor_to_dlpack(NULL, &bad, NULL) == TJ_BAD_ARGUMENT);
}

int main(void) {
  test_every_type_comes_back();
  test_layouts();
}
