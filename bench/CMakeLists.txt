add_executable(cumat-bench batched.c data.c gemm_case.c half.c main.c measure.c overhead.c platform_cpu.c reduce.c
    report.c select.c sparse.c stream.c)
target_link_libraries(cumat-bench PRIVATE cumat::cumat m)

if(TARGET PkgConfig::openblas)
    target_compile_definitions(cumat-bench PRIVATE CUMAT_WITH_CBLAS)
    target_link_libraries(cumat-bench PRIVATE PkgConfig::openblas)
endif()

if(CUMAT_WITH_CUDA)
    target_sources(cumat-bench PRIVATE cusparse_peer.cu platform_cuda.cu)
    target_compile_definitions(cumat-bench PRIVATE CUMAT_WITH_CUDA)
    target_link_libraries(cumat-bench PRIVATE CUDA::cublas CUDA::cusparse CUDA::cudart_static)
endif()

add_executable(cumat-bench-files files.c)
target_link_libraries(cumat-bench-files PRIVATE cumat::cumat m)
