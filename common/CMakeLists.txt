# Dependencies are linked statically and hidden, so a host's own copies never meet ours.
find_library(LMDB_ARCHIVE liblmdb.a REQUIRED)
find_library(LZ4_ARCHIVE liblz4.a REQUIRED)
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
find_library(SODIUM_ARCHIVE libsodium.a REQUIRED)
find_library(HIREDIS_ARCHIVE libhiredis.a REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Distributions build liblmdb.a for executables. All that keeps it out of a shared object is its
# direct reference to stderr. That, and its calls that open, map and write files, are renamed to
# reach cache/local/lmdb_imports.c.
set(lmdb_renames --redefine-sym stderr=lmdb_stderr)
foreach(name open open64 close pread pread64 pwrite pwrite64 pwritev pwritev64 writev lseek lseek64
             mmap mmap64 munmap fstatfs)
  list(APPEND lmdb_renames --redefine-sym ${name}=lmdb_${name})
endforeach()
set(lmdb_embeddable ${CMAKE_CURRENT_BINARY_DIR}/liblmdb-embeddable.a)
add_custom_command(
  OUTPUT ${lmdb_embeddable} DEPENDS ${LMDB_ARCHIVE} ${CMAKE_CURRENT_LIST_FILE}
  COMMAND ${CMAKE_OBJCOPY} ${lmdb_renames} ${LMDB_ARCHIVE} ${lmdb_embeddable})
add_custom_target(lmdb_embeddable DEPENDS ${lmdb_embeddable})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/remote/net/[^/]*$") # A program of its own.
add_library(common STATIC ${sources})
add_dependencies(common lmdb_embeddable)
target_include_directories(common SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(common PUBLIC ${lmdb_embeddable} ${LZ4_ARCHIVE} ${ZSTD_ARCHIVE}
                                    ${SODIUM_ARCHIVE} ${HIREDIS_ARCHIVE}
                                    Threads::Threads ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_source_files_properties(base/digest_avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(base/digest_avx512.c PROPERTIES COMPILE_OPTIONS -mavx512f)
endif()
