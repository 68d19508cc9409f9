add_subdirectory(../examples examples)
unset(CMAKE_RUNTIME_OUTPUT_DIRECTORY) # so that test programs stay out of bin/

find_package(Threads REQUIRED)
# Not required: the examples and the tests in C build and run without it.
find_package(Python3 3.11 COMPONENTS Interpreter)

set(guarded ${PROJECT_BINARY_DIR}/bin/tosa-jit-guarded) # api/ makes it
foreach(folder frontend api builder fuzz)
  add_subdirectory(${folder})
endforeach()
if(NOT Python3_FOUND)
  return()
endif()

# Runs Python with the remaining arguments, in `folder`, on the tool that was built.
function(add_python_test name folder)
  add_test(NAME ${name} COMMAND Python3::Interpreter ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set_property(TEST ${name} PROPERTY ENVIRONMENT
               PYTHONDONTWRITEBYTECODE=1 TOSA_JIT=$<TARGET_FILE:tosa-jit>)
endfunction()

# Adds to that environment, or overrides it.
function(set_test_variable name variable value)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT_MODIFICATION ${variable}=set:${value})
endfunction()

set(pytest -m pytest -q -p no:cacheprovider --confcutdir .)
add_python_test(cli cli ${pytest})
add_python_test(repl repl ${pytest})
add_python_test(graphs.cases graphs ${pytest})
add_python_test(graphs.random graphs random_graphs.py --count 120)
if(CMAKE_SYSTEM_PROCESSOR MATCHES x86_64)
  add_python_test(graphs.random_sse4 graphs random_graphs.py --seed 1000 --count 30 --cpu sse4)
endif()
add_python_test(conformance.sample conformance run.py sample)

# The rest load the library into programs that have no sanitizer, or expect a plain fault.
if(TOSA_JIT_SANITIZE)
  return()
endif()

add_python_test(guarded.random graphs random_graphs.py --seed 2000 --count 60)
add_python_test(guarded.conformance conformance run.py sample
                --operators ".*(conv.d|pool2d|matmul|gather|scatter|resize|pad|table|fft2d)")
foreach(name graphs.cases guarded.random guarded.conformance)
  set_test_variable(${name} TOSA_JIT ${guarded})
endforeach()

add_python_test(manual manual ${pytest})
set_test_variable(manual TOSA_JIT_LIBRARY $<TARGET_FILE:tosa_jit>)

if(TARGET tj_python)
  add_python_test(python python ${pytest})
  set_test_variable(python PYTHONPATH ${PROJECT_BINARY_DIR}/python)
  set_tests_properties(python PROPERTIES TIMEOUT 300)
endif()

# The manual's commands name the library's folder.
if(TOSA_JIT_INSTALL AND CMAKE_INSTALL_LIBDIR STREQUAL lib)
  add_python_test(install.routes install check.py ${PROJECT_BINARY_DIR}
                  pkg-config find_package DLPack)
endif()
