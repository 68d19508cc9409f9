# Each layer is every C file in its folder.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(tj_${name} OBJECT ${sources})
  target_include_directories(tj_${name} PUBLIC . ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(tj_${name} PRIVATE -fno-semantic-interposition)
  target_link_libraries(tj_${name} PUBLIC m ${ARGN})
endfunction()

add_layer(support)
add_layer(frontend)

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(FFI REQUIRED IMPORTED_TARGET libffi)
find_package(dlpack REQUIRED CONFIG)
llvm_map_components_to_libnames(llvm_libraries orcjit orcdebugging nativecodegen)

add_layer(lower)
add_layer(jit PkgConfig::FFI Threads::Threads dlpack::dlpack)
target_include_directories(tj_lower SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_include_directories(tj_jit SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_compile_definitions(tj_jit PRIVATE TOSA_JIT_VERSION="${PROJECT_VERSION}")

# LLVM is linked in and hidden: it starts sooner so, and can live beside a host's own LLVM.
# The build id is part of the key of kernels on disk.
add_library(tosa_jit SHARED)
add_library(tosa_jit::tosa_jit ALIAS tosa_jit)
target_include_directories(tosa_jit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tosa_jit PRIVATE tj_support tj_frontend tj_lower tj_jit ${llvm_libraries})
target_link_options(tosa_jit PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:--gc-sections,--as-needed,--build-id,-z,nodelete)
# LLVM's relocations are most of a megabyte to read at each start, unless they are packed.
include(CheckSymbolExists)
check_symbol_exists(DT_RELR elf.h HAVE_PACKED_RELOCATIONS)
if(HAVE_PACKED_RELOCATIONS)
  target_link_options(tosa_jit PRIVATE LINKER:-z,pack-relative-relocs)
endif()
set_target_properties(tosa_jit PROPERTIES LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION} SOVERSION 0
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
