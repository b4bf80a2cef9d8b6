pkg_check_modules(check REQUIRED check)

set(suites context matrix transfer elementwise overlap gemm gemm_list batch_sum reduce select update index_plan sparse sparse_product)
set(cuda_suites cuda_streams cuda_graphs cuda_memory cuda_tiles)

add_executable(cumat-tests main.c guarded.c index_oracle.c product_oracle.c sparse_oracle.c sum_oracle.c support.c)
foreach(suite IN LISTS suites)
    target_sources(cumat-tests PRIVATE test_${suite}.c)
    add_test(NAME cpu.${suite} COMMAND cumat-tests cpu ${suite})
endforeach()
foreach(suite IN LISTS suites cuda_suites)
    add_test(NAME cuda.${suite} COMMAND cumat-tests cuda ${suite})
    set_tests_properties(cuda.${suite} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endforeach()

# Check is linked statically, so that the binary can be taken to a GPU machine that lacks it.
find_library(check_archive NAMES libcheck_pic.a libcheck.a HINTS ${check_LIBRARY_DIRS} REQUIRED)
find_library(subunit_archive NAMES libsubunit.a HINTS ${check_LIBRARY_DIRS})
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

add_test(NAME library COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/library.sh" $<TARGET_FILE:cumat>)
if(CUMAT_PROGRAMS)
    foreach(device cpu cuda)
        foreach(program bench dct)
            add_test(NAME ${device}.${program} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${program}.sh" "${PROJECT_BINARY_DIR}" ${device})
            set_tests_properties(${device}.${program} PROPERTIES SKIP_RETURN_CODE 77)
        endforeach()
    endforeach()
    set_tests_properties(cuda.bench cuda.dct PROPERTIES RESOURCE_LOCK gpu)
endif()
