# The frontend alone: no LLVM, and no Python. Object libraries do not link through one another.
foreach(name cases compose limits tosa_file)
  add_executable(frontend_${name} ${name}.c harness.c)
  target_link_libraries(frontend_${name} PRIVATE tj_frontend tj_support Threads::Threads)
endforeach()

file(GLOB case_files CONFIGURE_DEPENDS cases/*.mlir)
foreach(file ${case_files})
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME frontend.${name} COMMAND frontend_cases ${file})
endforeach()
foreach(name compose limits tosa_file)
  add_test(NAME frontend.${name} COMMAND frontend_${name})
endforeach()
