# Each fuzz_NAME.c is a program. With JITLENS_FUZZ it is a fuzzer, which scripts/fuzz runs.
# Without, it replays the files that it is given, and its test replays regressions/NAME and the
# fixtures.
option(JITLENS_FUZZ "Link the fuzz targets with libFuzzer; needs Clang" OFF)

add_library(fuzz_support STATIC fuzz.c tool.c)
target_link_libraries(fuzz_support PUBLIC tools)

add_executable(build_image build_image.c)
target_link_libraries(build_image PRIVATE unit_support)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
file(GLOB real_images CONFIGURE_DEPENDS ../fixtures/images/*.* ../fixtures/amd/*.*)
foreach(source ${targets})
  get_filename_component(program ${source} NAME_WE)
  string(REPLACE fuzz_ "" name ${program})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE fuzz_support)
  if(JITLENS_FUZZ)
    target_link_options(${program} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${program} PRIVATE replay.c)
  endif()
  file(GLOB regressions CONFIGURE_DEPENDS regressions/${name}/*)
  add_test(NAME ${program} COMMAND ${program} ${regressions} ${real_images}
                                   ${CMAKE_CURRENT_SOURCE_DIR}/logs.txt)
endforeach()

# The log's seeds give each field a value of each wrong type, which is worth checking without a fuzzer.
add_test(NAME write_log_seeds COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/seeds.py log log)
add_test(NAME fuzz_log_seeds COMMAND sh -c [["$0" log/seeds/*]] $<TARGET_FILE:fuzz_log>)
set_tests_properties(write_log_seeds PROPERTIES FIXTURES_SETUP log_seeds)
set_tests_properties(fuzz_log_seeds PROPERTIES FIXTURES_REQUIRED log_seeds)
