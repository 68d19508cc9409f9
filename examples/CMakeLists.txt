foreach(example classify host)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE tosa_jit)
endforeach()

add_test(NAME examples.digits_is_strict
         COMMAND tosa-jit check --strict ${CMAKE_CURRENT_SOURCE_DIR}/digits.mlir)
