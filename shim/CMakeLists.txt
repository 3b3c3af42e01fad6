# The two libraries must come from the same hook list and interface.
file(GLOB interface CONFIGURE_DEPENDS api/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${interface})
foreach(header ${interface})
  file(SHA1 ${header} digest)
  string(SHA1 hooks_digest "${hooks_digest}${digest}")
endforeach()
add_compile_definitions(JITLENS_HOOKS_DIGEST="${hooks_digest}")
add_link_options(LINKER:--exclude-libs,ALL LINKER:-z,nodelete)

# libjitlens.so enters every process that inherits LD_PRELOAD, and needs the C library alone.
file(GLOB hook_sources CONFIGURE_DEPENDS hooks/*.c hooks/*.S)
set(versions ${CMAKE_CURRENT_SOURCE_DIR}/hooks/versions.map)
add_library(preload SHARED ${hook_sources})
target_link_libraries(preload PRIVATE common cuda_headers)
target_link_options(preload PRIVATE LINKER:--version-script=${versions} LINKER:-z,noseparate-code)
set_target_properties(preload PROPERTIES OUTPUT_NAME jitlens SKIP_BUILD_RPATH ON LINK_DEPENDS ${versions}
                                         LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set_source_files_properties(hooks/dlsym.c hooks/libc_dlsym.c
                            PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
# RTLD_NEXT is relative to the caller, which a tail call would change.
target_compile_options(preload PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-optimize-sibling-calls>)

file(GLOB engine_sources CONFIGURE_DEPENDS */*.c)
list(REMOVE_ITEM engine_sources ${hook_sources})
add_library(engine MODULE ${engine_sources})
target_link_libraries(engine PRIVATE common cuda_headers)
set_target_properties(engine PROPERTIES OUTPUT_NAME jitlens-engine
                                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/jitlens)
# See real/unwind.c.
target_link_options(engine PRIVATE -static-libgcc LINKER:--wrap=_Unwind_Find_FDE)
# Binding a function at its first call can take the loader's lock.
target_link_options(engine PRIVATE LINKER:-z,now)
set_target_properties(engine PROPERTIES SKIP_BUILD_RPATH ON)

# Not CMAKE_INSTALL_LIBDIR: the command finds these by their place beside its own.
install(TARGETS preload DESTINATION lib)
install(TARGETS engine DESTINATION lib/jitlens)
