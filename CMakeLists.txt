cmake_minimum_required(VERSION 3.18)
# The version stands only here. pyproject.toml and scripts/package read this line.
project(jitlens VERSION 0.2.0 LANGUAGES C ASM)

option(JITLENS_TESTS "Build the tests" ON)
option(JITLENS_PRELOAD_ONLY "Leave out the jitlens command, jitlens-net and the unit tests" OFF)
option(JITLENS_WERROR "Treat compiler warnings as errors" OFF)
set(JITLENS_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")
set(JITLENS_CUDA_ROOT "" CACHE PATH "The CUDA toolkit that provides headers and test tools")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE JITLENS_VERSION="${PROJECT_VERSION}")
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings
  -Wstrict-prototypes -Wmissing-prototypes -ffunction-sections -fdata-sections
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(LINKER:--gc-sections LINKER:--as-needed LINKER:-z,noexecstack)
if(JITLENS_WERROR)
  add_compile_options(-Werror)
endif()
if(JITLENS_SANITIZE)
  add_compile_options(-fsanitize=${JITLENS_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${JITLENS_SANITIZE})
endif()

set(cuda_hints ${JITLENS_CUDA_ROOT} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
set(share_folder share)
if(SKBUILD) # pip is building the Python package.
  include(tools/python/source_build.cmake)
  set(share_folder ${SKBUILD_DATA_DIR}/share)
endif()

find_package(Threads REQUIRED)

# NVIDIA's headers give the API types. Nothing of NVIDIA's is linked.
find_path(CUDA_INCLUDE_DIR cuda.h REQUIRED HINTS ${cuda_hints} PATH_SUFFIXES include)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR})

add_subdirectory(common)
add_subdirectory(shim)
if(NOT JITLENS_PRELOAD_ONLY)
  add_subdirectory(common/remote/net)
  add_subdirectory(tools)
endif()
if(JITLENS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

install(FILES README.md LICENSE DESTINATION ${share_folder}/doc/jitlens)
install(DIRECTORY docs DESTINATION ${share_folder}/doc/jitlens)
