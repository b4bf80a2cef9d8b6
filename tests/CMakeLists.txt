enable_language(CXX)
pkg_check_modules(check REQUIRED check)
include(../cmake/CumatListings.cmake)

# A test that runs from the top of the source, and may report itself skipped.
function(add_check name)
    add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
    if(name MATCHES "^cuda")
        set_tests_properties(${name} PROPERTIES RESOURCE_LOCK gpu)
    endif()
endfunction()

# Check is linked statically, so that the programs can be taken to a GPU machine that lacks it.
find_library(check_archive NAMES libcheck_pic.a libcheck.a HINTS ${check_LIBRARY_DIRS} REQUIRED)
find_library(subunit_archive NAMES libsubunit.a HINTS ${check_LIBRARY_DIRS})

# The tests take nothing from src/ but the layout of DLPack's structures.
add_library(test-support STATIC
    io/file_examples.c robustness/lopsided.c support/all_calls.c support/fixture.c support/instruction_sets.c
    support/runner.c support/support.c)
target_include_directories(test-support PUBLIC . .. ../include ../src)
target_include_directories(test-support SYSTEM PUBLIC ${check_INCLUDE_DIRS})
target_compile_definitions(test-support PUBLIC $<TARGET_PROPERTY:cumat,COMPILE_DEFINITIONS>)
target_link_libraries(test-support PUBLIC
    ${check_archive} $<$<BOOL:${subunit_archive}>:${subunit_archive}> m Threads::Threads)

file(GLOB oracles CONFIGURE_DEPENDS oracles/*.c)
file(GLOB simd_helpers CONFIGURE_DEPENDS simd/*.c)
list(FILTER simd_helpers EXCLUDE REGEX "/test_[^/]+$")
add_executable(cumat-tests support/golden.c support/guarded.c support/main.c support/twins.c ${oracles} ${simd_helpers})
target_link_libraries(cumat-tests PRIVATE test-support cumat::cumat)
set_source_files_properties(programs/test_docs.c handles/test_eigen.cpp
    PROPERTIES INCLUDE_DIRECTORIES "${PROJECT_BINARY_DIR}/listings")

# test_NAME.c holds the suite NAME. A suite runs on both devices, unless its name says that it is about CUDA, or it is
# listed here as one that never reaches a GPU.
set(CUMAT_TEST_SUITES "" CACHE STRING "The suites to compile into cumat-tests, or nothing for all")
set(host_suites file_fuzz file_locale simd)
file(GLOB suite_sources CONFIGURE_DEPENDS */test_*.c */test_*.cpp)
foreach(source IN LISTS suite_sources)
    string(REGEX REPLACE ".*/test_(.+)\\.c(pp)?$" "\\1" suite "${source}")
    if((CUMAT_WITH_CUDA OR NOT suite MATCHES "^cuda_") AND (NOT CUMAT_TEST_SUITES OR suite IN_LIST CUMAT_TEST_SUITES))
        target_sources(cumat-tests PRIVATE "${source}")
    endif()
    if(NOT suite MATCHES "^cuda_")
        add_check(cpu.${suite} cumat-tests cpu ${suite})
    endif()
    if(NOT suite IN_LIST host_suites)
        add_check(cuda.${suite} cumat-tests cuda ${suite})
    endif()
endforeach()

# Without vectors, the automatic route chooses between OpenBLAS and the plain loops, as on an old processor.
add_check(cpu.without_simd cumat-tests cpu batch_reduce batch_sum context gemm gemm_list half)
set_tests_properties(cpu.without_simd PROPERTIES ENVIRONMENT "CUMAT_SIMD=none;CK_EXCLUDE_TAGS=heavy")

# The longest test starts first, so that it does not run alone at the end.
set_tests_properties(cpu.lopsided PROPERTIES COST 100)

include(io/files.cmake)

pkg_check_modules(eigen QUIET eigen3)
if(eigen_FOUND)
    list(TRANSFORM eigen_INCLUDE_DIRS PREPEND -isystem)
    set_source_files_properties(handles/test_eigen.cpp PROPERTIES COMPILE_DEFINITIONS WITH_EIGEN COMPILE_OPTIONS "${eigen_INCLUDE_DIRS}")
endif()

if(CUMAT_WITH_CUDA)
    target_link_libraries(cumat-tests PRIVATE CUDA::cudart_static)
    if(CMAKE_CUDA_ARCHITECTURES MATCHES "^75(-[a-z]+)?$")
        set_source_files_properties(gemm/test_batch_reduce.c gemm/test_tensor_rule.c
            PROPERTIES COMPILE_DEFINITIONS BUILT_FOR_75_ALONE)
    endif()
    if(NOT CMAKE_CUDA_ARCHITECTURES MATCHES "90|native|all")
        set_source_files_properties(gemm/test_cuda_warpgroups.c PROPERTIES COMPILE_DEFINITIONS BUILT_WITHOUT_90)
    endif()
endif()

add_executable(cumat-process-tests robustness/process_tests.c)
target_link_libraries(cumat-process-tests PRIVATE test-support cumat::cumat)

add_executable(cumat-pool-tests robustness/pool_tests.c)
target_link_libraries(cumat-pool-tests PRIVATE test-support cumat::cumat)
add_check(cpu.pool cumat-pool-tests)

add_executable(cumat-vendor-tests robustness/vendor_tests.c)
target_link_libraries(cumat-vendor-tests PRIVATE test-support cumat::cumat ${CMAKE_DL_LIBS})

# The CUDA runtime is shared here, which keeps its own allocations out of the wrappers' reach.
add_executable(cumat-fault-tests robustness/faults.c robustness/fault_tests.c $<TARGET_OBJECTS:cumat>)
target_link_libraries(cumat-fault-tests PRIVATE test-support ${CMAKE_DL_LIBS})
file(STRINGS robustness/faults.c wrapped REGEX "^WRAP")
string(REGEX MATCHALL "WRAP\\([a-zA-Z_]+" wrapped "${wrapped}")
list(TRANSFORM wrapped REPLACE "WRAP\\(" "LINKER:--wrap=")
target_link_options(cumat-fault-tests PRIVATE ${wrapped})
if(CUMAT_WITH_CUDA)
    target_link_libraries(cumat-fault-tests PRIVATE cumat-hopper CUDA::cudart)
    set_target_properties(cumat-fault-tests PROPERTIES LINKER_LANGUAGE CXX CUDA_RUNTIME_LIBRARY None)
endif()

# No CUDA runtime is linked here: the stand-in defines its functions. Card number i of the stand-in is cuda:i.
if(CUMAT_WITH_CUDA)
    pkg_check_modules(decompressors REQUIRED IMPORTED_TARGET libzstd liblz4)
    file(GLOB plan_sources CONFIGURE_DEPENDS plans/*.c)
    add_executable(cumat-plan-tests ${plan_sources} support/main.c $<TARGET_OBJECTS:cumat>)
    target_include_directories(cumat-plan-tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(cumat-plan-tests PRIVATE cumat-hopper test-support PkgConfig::decompressors ${CMAKE_DL_LIBS})
    target_link_options(cumat-plan-tests PRIVATE LINKER:--wrap=dlopen LINKER:--wrap=dlsym)
    set_target_properties(cumat-plan-tests PROPERTIES LINKER_LANGUAGE CXX CUDA_RUNTIME_LIBRARY None)
    target_compile_options(cumat-plan-tests PRIVATE -Wno-unused-parameter)
    if(CMAKE_CUDA_ARCHITECTURES MATCHES "^([0-9]+-virtual;?)+$")
        target_compile_definitions(cumat-plan-tests PRIVATE BUILT_WITHOUT_MACHINE_CODE)
    endif()
    set(cards t4 a100 rtx4090 h100 rtx5090)
    foreach(card IN LISTS cards)
        list(FIND cards ${card} ordinal)
        add_check(plans.${card} cumat-plan-tests cuda:${ordinal})
    endforeach()
endif()

foreach(device cpu cuda)
    add_check(${device}.process cumat-process-tests ${device})
    add_check(${device}.allocation cumat-fault-tests ${device} allocation)
    add_check(${device}.endurance cumat-fault-tests ${device} endurance)
endforeach()

add_check(library tests/programs/library.sh $<TARGET_FILE:cumat>)
if(CUMAT_PROGRAMS)
    foreach(device cpu cuda)
        foreach(program bench command dct gpt2 gpt2_checkpoint manual ranks real_data trainers)
            add_check(${device}.${program} tests/programs/${program}.sh "${PROJECT_BINARY_DIR}" ${device})
        endforeach()
        add_check(${device}.vendor_libraries tests/robustness/vendor_libraries.sh "${PROJECT_BINARY_DIR}" ${device})
    endforeach()
    add_library(pretended-gpu MODULE programs/pretended_gpu.c)
    target_link_libraries(pretended-gpu PRIVATE ${CMAKE_DL_LIBS})
    set_target_properties(pretended-gpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
    add_check(cpu.unusable_gpu tests/programs/unusable_gpu.sh "${PROJECT_BINARY_DIR}" cpu)
    if(CUMAT_WITH_CUDA)
        add_library(nvtx-listener MODULE programs/nvtx_listener.c)
        target_include_directories(nvtx-listener SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
        set_target_properties(nvtx-listener PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
        add_check(cuda.nvtx tests/programs/nvtx.sh "${PROJECT_BINARY_DIR}" cuda)
    endif()
endif()
