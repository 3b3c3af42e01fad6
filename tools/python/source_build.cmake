# What a build by pip needs first, since scripts/setup has not run for it: a check that names each
# missing system package, and the source of hiredis.

set(missing "")

# require(PACKAGE FILE): FILE is a header or a static library of that Debian package.
function(require package file)
  if(file MATCHES "\\.a$")
    find_library(FILE_OF_${package} ${file})
  else()
    find_file(FILE_OF_${package} ${file})
  endif()
  if(NOT FILE_OF_${package})
    set(missing ${missing} ${package} PARENT_SCOPE)
  endif()
endfunction()

require(libarchive-dev libarchive.a)
require(libbz2-dev bzlib.h)
require(libcjson-dev cjson/cJSON.h)
require(libcurl4-openssl-dev curl/curl.h)
require(libdw-dev elfutils/libdw.h)
require(libelf-dev gelf.h)
require(libhiredis-dev libhiredis.a)
require(libiberty-dev libiberty.a)
require(liblmdb-dev liblmdb.a)
require(liblz4-dev liblz4.a)
require(liblzma-dev lzma.h)
require(libsodium-dev libsodium.a)
require(libssl-dev openssl/ssl.h)
require(libxxhash-dev xxhash.h)
require(libzstd-dev libzstd.a)
require(nettle-dev nettle/nettle-types.h)
require(zlib1g-dev zlib.h)
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing pkg-config)
endif()
if(missing)
  list(JOIN missing " " packages)
  message(SEND_ERROR "Libraries are missing. On Debian or Ubuntu, install them with this command. "
                     "Elsewhere, install their equivalents, with the static libraries.\n"
                     "  apt install ${packages}")
endif()

find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_hints} PATH_SUFFIXES include)
if(NOT EXISTS "${CUDA_INCLUDE_DIR}/nvrtc.h")
  set(missing cuda)
  message(SEND_ERROR "cuda.h and nvrtc.h, of CUDA 12 or later, were not found. Set CUDA_HOME to a "
                     "CUDA toolkit, or take the headers from PyPI:\n"
                     "  pip install --target cuda nvidia-cuda-runtime nvidia-cuda-nvrtc\n"
                     "  export CUDA_HOME=$PWD/cuda/nvidia/cu13")
endif()
if(missing)
  message(FATAL_ERROR "jitlens cannot be built from source here. Its portable wheel needs no build.")
endif()

# pip checks the archive's hash, and knows which index this machine uses.
set(download ${PROJECT_BINARY_DIR}/hiredis)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m pip download --quiet --disable-pip-version-check --no-deps
          --dest ${download} --requirement ${PROJECT_SOURCE_DIR}/common/remote/net/hiredis.txt
  RESULT_VARIABLE failure)
if(failure)
  message(FATAL_ERROR "pip could not download the source of hiredis: see its message above.")
endif()
file(GLOB archive ${download}/*.tar.gz)
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${download})
file(GLOB hiredis ${download}/*/vendor/hiredis)
set(JITLENS_HIREDIS_SOURCE ${hiredis} CACHE PATH "")
