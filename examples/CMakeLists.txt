add_executable(dct dct.c)
target_link_libraries(dct PRIVATE cumat::cumat m)
