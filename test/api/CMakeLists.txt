add_library(api_harness OBJECT harness.c)
target_compile_definitions(api_harness PRIVATE MODELS="${CMAKE_CURRENT_SOURCE_DIR}/models")
target_include_directories(api_harness PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(api_harness PUBLIC Threads::Threads m)
foreach(name cache disk dlpack growth guest no_memory session soak threads)
  add_executable(api_${name} ${name}.c)
  target_link_libraries(api_${name} PRIVATE api_harness tosa_jit)
  add_test(NAME api.${name} COMMAND api_${name})
  set_tests_properties(api.${name} PROPERTIES TIMEOUT 300)
endforeach()
# It reads the size of the heap, which counts what malloc caches for each thread as in use.
set_tests_properties(api.guest PROPERTIES ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)

# The library again, with guard pages, and a script that runs the tool on it.
find_package(LLVM REQUIRED CONFIG)
get_target_property(libraries tosa_jit LINK_LIBRARIES)
get_target_property(options tosa_jit LINK_OPTIONS)
add_library(tosa_jit_guarded SHARED guard_pages.c)
target_link_libraries(tosa_jit_guarded PRIVATE ${libraries})
target_link_options(tosa_jit_guarded PRIVATE ${options}
                    LINKER:--wrap=run_plan,--wrap=run_job,--wrap=pool_run)
set_target_properties(tosa_jit_guarded PROPERTIES LINKER_LANGUAGE CXX OUTPUT_NAME tosa_jit
                      SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/guarded)
file(GENERATE OUTPUT ${guarded} CONTENT "#!/bin/sh
LD_LIBRARY_PATH='$<TARGET_FILE_DIR:tosa_jit_guarded>' exec '$<TARGET_FILE:tosa-jit>' \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

# A sanitizer would turn the signal into a report of its own.
if(NOT TOSA_JIT_SANITIZE)
  add_test(NAME guarded.planted COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/planted.sh ${guarded})
endif()
