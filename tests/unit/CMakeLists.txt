find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# Each test_*.c is a program. The other files are what they share.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB support CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM support ${tests})
add_library(unit_support STATIC ${support})
target_link_libraries(unit_support PUBLIC common cuda_headers PkgConfig::CHECK)
target_compile_definitions(unit_support PUBLIC FIXTURES_DIR="${PROJECT_SOURCE_DIR}/tests/fixtures")

foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(test_snapshot_format PRIVATE tools)
