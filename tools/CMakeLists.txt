find_library(CJSON_LIBRARY cjson REQUIRED)
find_path(CJSON_INCLUDE_DIR cjson/cJSON.h REQUIRED)
# The GNU demangler. Unlike __cxa_demangle, this entry to it takes long names and can be stopped.
find_library(IBERTY_ARCHIVE libiberty.a REQUIRED)
# The shared libarchive would load libxml2 and ICU at every start. It needs Nettle for zip files.
find_library(LIBARCHIVE_ARCHIVE libarchive.a REQUIRED)
set(JITLENS_TOOL_LIBRARIES "" CACHE STRING "libdw, libelf, bzip2, xz, Nettle and zlib, in place of the system's")
if(NOT JITLENS_TOOL_LIBRARIES)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(SYSTEM REQUIRED IMPORTED_TARGET libdw libelf liblzma nettle zlib)
  set(JITLENS_TOOL_LIBRARIES PkgConfig::SYSTEM bz2)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/cli/main.c)

set(page ${CMAKE_CURRENT_SOURCE_DIR}/commands/report/html)
file(GLOB page_files CONFIGURE_DEPENDS ${page}/*.html ${page}/*.css ${page}/*.js)
add_custom_command(OUTPUT html_page.c
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=html_page.c -DVERSION=${PROJECT_VERSION}
          -P ${page}/embed.cmake
  DEPENDS ${page}/embed.cmake ${page_files} VERBATIM)
add_custom_command(OUTPUT remedies_table.c
  COMMAND ${CMAKE_COMMAND} -DINPUT=${PROJECT_SOURCE_DIR}/docs/reasons.md -DOUTPUT=remedies_table.c
          -P ${CMAKE_CURRENT_SOURCE_DIR}/findings/remedies.cmake
  DEPENDS findings/remedies.cmake ${PROJECT_SOURCE_DIR}/docs/reasons.md VERBATIM)

add_library(tools STATIC ${sources} html_page.c remedies_table.c)
target_include_directories(tools SYSTEM PUBLIC ${CJSON_INCLUDE_DIR})
target_link_libraries(tools PUBLIC ${LIBARCHIVE_ARCHIVE} common cuda_headers ${CJSON_LIBRARY} ${IBERTY_ARCHIVE}
                                   ${JITLENS_TOOL_LIBRARIES} m)

# A report passes every byte of its logs through this file.
set_source_files_properties(logs/json.c PROPERTIES COMPILE_OPTIONS -O3)

# The tool exits when memory runs out: see base/memory.h.
foreach(name malloc calloc realloc reallocarray strdup strndup setenv)
  target_link_options(tools INTERFACE LINKER:--wrap=${name})
endforeach()

add_executable(jitlens cli/main.c)
target_link_libraries(jitlens PRIVATE tools)

# A package carries its libraries in lib/jitlens. DT_RPATH, unlike DT_RUNPATH, also finds the
# libraries that those need.
set_target_properties(jitlens PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  INSTALL_RPATH "$ORIGIN/../lib/jitlens"
  BUILD_WITH_INSTALL_RPATH ON)
target_link_options(jitlens PRIVATE LINKER:--disable-new-dtags)

install(TARGETS jitlens DESTINATION bin)
install(FILES cli/shell/jitlens.bash DESTINATION ${share_folder}/bash-completion/completions RENAME jitlens)
install(FILES cli/shell/_jitlens DESTINATION ${share_folder}/zsh/site-functions)
# The command writes its own man page.
if(NOT CMAKE_CROSSCOMPILING)
  install(CODE "
    execute_process(COMMAND \"$<TARGET_FILE:jitlens>\" help --man RESULT_VARIABLE failure
                    OUTPUT_FILE \"${CMAKE_CURRENT_BINARY_DIR}/jitlens.1\")
    if(failure)
      message(FATAL_ERROR \"jitlens help --man: \${failure}\")
    endif()")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jitlens.1 DESTINATION ${share_folder}/man/man1)
endif()
