# The programs that the process tests run. They find the stand-in through LD_LIBRARY_PATH.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/hosts)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/hosts)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH $ORIGIN)

add_library(host_commands OBJECT script.c driver_commands.c process_commands.c symbol_commands.c)
target_link_libraries(host_commands PUBLIC common cuda_headers m)
# Cleanups then run through libgcc's unwinder, as they do in C++ hosts.
target_compile_options(host_commands PRIVATE -fexceptions)
# AddressSanitizer misreads the frames that a cancellation has unwound.
target_compile_options(host_commands PRIVATE -fno-sanitize=address)

# One script interpreter in four shapes.
add_executable(host main.c unlinked.c)
add_executable(host_linked main.c linked.c)
add_library(host_plugin SHARED plugin.c linked.c)
add_executable(host_with_library main.c)
target_link_libraries(host PRIVATE host_commands)
target_link_libraries(host_linked PRIVATE host_commands fake_cuda)
target_link_libraries(host_plugin PRIVATE host_commands fake_cuda)
target_link_libraries(host_with_library PRIVATE host_plugin cuda_headers)

file(GLOB nvrtc ${TOOLKIT_DIR}/lib*/libnvrtc.so.*)
if(NOT nvrtc)
  message(FATAL_ERROR "The tests need libnvrtc in ${TOOLKIT_DIR}")
endif()
list(GET nvrtc 0 nvrtc)
add_executable(nvrtc_host nvrtc_host.c)
target_link_libraries(nvrtc_host PRIVATE cuda_headers ${nvrtc} ${CMAKE_DL_LIBS})
add_library(nvrtc_later SHARED nvrtc_later.c)
target_link_libraries(nvrtc_later PUBLIC cuda_headers ${nvrtc} ${CMAKE_DL_LIBS})
add_executable(nvrtc_later_host nvrtc_later_host.c)
target_link_libraries(nvrtc_later_host PRIVATE nvrtc_later)

add_executable(tensormap_host tensormap_host.c)
target_link_libraries(tensormap_host PRIVATE cuda_headers fake_cuda ${CMAKE_DL_LIBS})

foreach(name earlier_clock early_putenv no_locks other_dlsym other_libraries slow_loader)
  add_library(${name} SHARED ${name}.c)
  target_link_libraries(${name} PRIVATE cuda_headers ${CMAKE_DL_LIBS})
endforeach()

foreach(binding lazy now)
  add_executable(got_${binding} got_host.c ${PROJECT_SOURCE_DIR}/shim/watch/got.c)
  target_link_libraries(got_${binding} PRIVATE common)
  target_link_options(got_${binding} PRIVATE LINKER:-z,relro,-z,${binding})
endforeach()

add_library(cubin_witness SHARED ${PROJECT_SOURCE_DIR}/tests/fixtures/programs/cubin_witness.c)
target_link_libraries(cubin_witness PRIVATE ${CMAKE_DL_LIBS})
