get_filename_component(TOOLKIT_DIR ${CUDA_INCLUDE_DIR} DIRECTORY)

add_subdirectory(fake)
add_subdirectory(hosts)
if(JITLENS_PRELOAD_ONLY)
  return()
endif()
add_subdirectory(unit)
add_subdirectory(fuzz)

add_executable(bench_store bench/store.c)
target_link_libraries(bench_store PRIVATE common)
