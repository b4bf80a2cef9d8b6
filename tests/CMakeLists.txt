pkg_check_modules(check REQUIRED check)

set(suites context matrix transfer dlpack elementwise overlap gemm gemm_list batch_sum reduce select update index_plan
    sparse sparse_product arithmetic elementary statistics softmax gradients optimiser random convolution graph half
    portable file_reading file_writing file_samples)
set(cpu_suites file_fuzz file_locale)
set(cuda_suites cuda_streams cuda_graphs cuda_memory cuda_tiles)

# A test that runs from the top of the source, and may report itself skipped.
function(add_check name)
    add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
    if(name MATCHES "^cuda")
        set_tests_properties(${name} PROPERTIES RESOURCE_LOCK gpu)
    endif()
endfunction()

add_executable(cumat-tests main.c file_examples.c file_support.c fuzz/property.c guarded.c index_oracle.c
    product_oracle.c sparse_oracle.c sum_oracle.c support.c sweep.c)
foreach(suite IN LISTS suites cpu_suites)
    target_sources(cumat-tests PRIVATE test_${suite}.c)
    add_check(cpu.${suite} cumat-tests cpu ${suite})
endforeach()
foreach(suite IN LISTS suites cuda_suites)
    add_check(cuda.${suite} cumat-tests cuda ${suite})
endforeach()

# If this fails, the test says that it lacks the locale.
execute_process(COMMAND localedef -i tr_TR -f ISO-8859-9 "${CMAKE_CURRENT_BINARY_DIR}/tr_TR.ISO-8859-9" ERROR_QUIET)
set_tests_properties(cpu.file_locale PROPERTIES ENVIRONMENT "LOCPATH=${CMAKE_CURRENT_BINARY_DIR}")

# Any compiler can build the fuzz target, but only Clang has the driver that scripts/fuzz links it to.
add_library(cumat-fuzz-target OBJECT fuzz/target.c fuzz/property.c file_examples.c)
target_link_libraries(cumat-fuzz-target PUBLIC cumat::cumat)
if(CUMAT_FUZZER)
    add_executable(cumat-fuzz)
    target_link_libraries(cumat-fuzz PRIVATE cumat-fuzz-target -fsanitize=fuzzer)
endif()

# Check is linked statically, so that the binary can be taken to a GPU machine that lacks it.
find_library(check_archive NAMES libcheck_pic.a libcheck.a HINTS ${check_LIBRARY_DIRS} REQUIRED)
find_library(subunit_archive NAMES libsubunit.a HINTS ${check_LIBRARY_DIRS})
target_include_directories(cumat-tests PRIVATE ../src) # For the layout of DLPack's structures alone.
target_include_directories(cumat-tests SYSTEM PRIVATE ${check_INCLUDE_DIRS})
target_link_libraries(cumat-tests PRIVATE
    cumat::cumat ${check_archive} $<$<BOOL:${subunit_archive}>:${subunit_archive}> m Threads::Threads)

if(TARGET PkgConfig::openblas)
    target_compile_definitions(cumat-tests PRIVATE CUMAT_WITH_CBLAS)
endif()
if(CUMAT_WITH_CUDA)
    list(TRANSFORM cuda_suites REPLACE ".+" "test_\\0.c" OUTPUT_VARIABLE cuda_sources)
    target_sources(cumat-tests PRIVATE ${cuda_sources})
    target_compile_definitions(cumat-tests PRIVATE CUMAT_WITH_CUDA)
    target_link_libraries(cumat-tests PRIVATE CUDA::cudart_static)
endif()

add_check(library tests/library.sh $<TARGET_FILE:cumat>)
if(CUMAT_PROGRAMS)
    foreach(device cpu cuda)
        foreach(program bench command dct trainers)
            add_check(${device}.${program} tests/${program}.sh "${PROJECT_BINARY_DIR}" ${device})
        endforeach()
    endforeach()
    # The system's Python comes first, since that is where the distribution's SciPy is.
    find_program(python_with_scipy python3 HINTS /usr/bin)
    if(python_with_scipy)
        add_check(numpy_and_scipy ${python_with_scipy} tests/numpy_and_scipy.py $<TARGET_FILE:cumat-command>)
    endif()
endif()
