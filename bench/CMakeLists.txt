file(GLOB sources CONFIGURE_DEPENDS harness/*.c ops/*.c)
add_executable(cumat-bench ${sources} peers/platform_cpu.c peers/xsmm.c)
target_include_directories(cumat-bench PRIVATE .)
target_link_libraries(cumat-bench PRIVATE cumat::cumat m)

if(TARGET PkgConfig::openblas)
    target_compile_definitions(cumat-bench PRIVATE CUMAT_WITH_CBLAS)
    target_link_libraries(cumat-bench PRIVATE PkgConfig::openblas)
    # libxsmm needs a BLAS to link against, and its version 2 has another interface.
    pkg_check_modules(xsmm QUIET IMPORTED_TARGET libxsmm<2)
endif()
if(TARGET PkgConfig::xsmm)
    target_compile_definitions(cumat-bench PRIVATE CUMAT_WITH_XSMM)
    target_link_libraries(cumat-bench PRIVATE PkgConfig::xsmm PkgConfig::openblas)
endif()

if(CUMAT_WITH_CUDA)
    target_sources(cumat-bench PRIVATE peers/cusparse_peer.cu peers/cusparse_sddmm_peer.cu peers/platform_cuda.cu)
    target_compile_definitions(cumat-bench PRIVATE CUMAT_WITH_CUDA)
    target_link_libraries(cumat-bench PRIVATE CUDA::cublas CUDA::cusparse CUDA::cudart_static)
endif()

add_executable(cumat-bench-files files.c)
target_link_libraries(cumat-bench-files PRIVATE cumat::cumat m)
