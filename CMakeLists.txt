cmake_minimum_required(VERSION 3.22...4.1)

file(STRINGS include/cumat/version.h version_lines REGEX "^#define CUMAT_VERSION_[A-Z]+ [0-9]+$")
string(REGEX MATCHALL "[0-9]+" version "${version_lines}")
list(JOIN version "." version)
project(cumat VERSION ${version} LANGUAGES C DESCRIPTION "Dense and sparse matrices on NVIDIA GPUs and the CPU")

set(CUMAT_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set_property(CACHE CUMAT_CUDA PROPERTY STRINGS AUTO ON OFF)
option(CUMAT_CBLAS "Use OpenBLAS for the CPU's GEMM if it is there" ON)
option(CUMAT_PROGRAMS "Build the cumat command, the benchmark and the examples" ${PROJECT_IS_TOP_LEVEL})
option(CUMAT_TESTS "Build the tests, which need Check" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/CumatCuda.cmake)
find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
if(CUMAT_CBLAS AND PkgConfig_FOUND)
    pkg_check_modules(openblas IMPORTED_TARGET openblas)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ${PROJECT_IS_TOP_LEVEL})
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_DEFAULT_SOURCE>)
# Contraction is off so that the source alone decides which multiply-adds are fused.
add_compile_options(
    "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wpedantic;-Wformat=2;-Wmissing-prototypes;-ffp-contract=off>"
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--threads=0;-Xcompiler=-Wall,-ffp-contract=off>")

# A new source file joins the build by being in its folder.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/base/*.c src/spec/*.c src/runtime/*.c src/cpu/*.c src/api/*.c)
list(FILTER sources EXCLUDE REGEX "/src/cpu/fast/")
add_library(cumat SHARED ${sources})
include(cmake/CumatSimd.cmake)
add_library(cumat::cumat ALIAS cumat)
add_subdirectory(src/io)
target_include_directories(cumat PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" PRIVATE src)
# Nothing here reads errno or the flags after arithmetic, and saying so lets its loops be vectorised. No result changes.
target_compile_options(cumat PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:-fno-semantic-interposition;-fno-math-errno;-fno-trapping-math>")
target_link_libraries(cumat PRIVATE m Threads::Threads ${CMAKE_DL_LIBS})
# CUDA promises nothing about being unloaded, so dlclose leaves the library where it is.
target_link_options(cumat PRIVATE
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map" LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
set_target_properties(cumat PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    LINK_DEPENDS "${PROJECT_SOURCE_DIR}/cmake/exports.map")

# Only its header is needed here. The library is opened on first use.
if(TARGET PkgConfig::openblas)
    target_compile_definitions(cumat PRIVATE CUMAT_WITH_CBLAS)
    target_include_directories(cumat SYSTEM PRIVATE ${openblas_INCLUDE_DIRS})
endif()

if(CUMAT_WITH_CUDA)
    file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS src/cuda/*.c kernels/*.cu)
    list(FILTER cuda_sources EXCLUDE REGEX "/kernels/gemm/warpgroup/")
    # Only Hopper has wgmma, so this kernel is compiled for it alone, whatever the other architectures are.
    add_library(cumat-hopper OBJECT kernels/gemm/warpgroup/kernel.cu)
    set_target_properties(cumat-hopper PROPERTIES CUDA_ARCHITECTURES 90a POSITION_INDEPENDENT_CODE ON)
    target_include_directories(cumat-hopper PRIVATE include src "${PROJECT_SOURCE_DIR}")
    target_sources(cumat PRIVATE ${cuda_sources} $<TARGET_OBJECTS:cumat-hopper>)
    # Machine code is most of the library, and shrinks to a fifth.
    foreach(target cumat cumat-hopper)
        target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all>")
    endforeach()
    target_compile_definitions(cumat PRIVATE CUMAT_WITH_CUDA)
    target_include_directories(cumat PRIVATE "${PROJECT_SOURCE_DIR}")
    target_link_libraries(cumat PRIVATE CUDA::cudart_static)
    target_link_options(cumat PRIVATE -static-libstdc++ -static-libgcc) # Loading then needs only the C library.
    # The run path is where dlopen finds the toolkit's cuBLAS.
    set_target_properties(cumat PROPERTIES CUDA_RUNTIME_LIBRARY Static
        BUILD_RPATH "${CUDAToolkit_LIBRARY_DIR}" INSTALL_RPATH "${CUDAToolkit_LIBRARY_DIR}")
endif()

include(GNUInstallDirs)
if(SKBUILD_PROJECT_NAME STREQUAL "cumat") # pip is building the Python package.
    add_subdirectory(python)
else()
    include(cmake/CumatPackage.cmake)
endif()

if(CUMAT_PROGRAMS)
    add_subdirectory(tools)
    add_subdirectory(bench)
    add_subdirectory(examples)
endif()
if(CUMAT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
