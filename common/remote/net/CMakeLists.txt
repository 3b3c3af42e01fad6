find_package(OpenSSL 3 REQUIRED)
find_package(CURL REQUIRED)

# Debian 12 and conda-forge build hiredis without its TLS, so scripts/setup fetches the source.
set(JITLENS_HIREDIS_SOURCE ${PROJECT_SOURCE_DIR}/.deps/hiredis CACHE PATH "The source of hiredis 1.3")
set(hiredis_sources alloc.c async.c hiredis.c net.c read.c sds.c ssl.c)
list(TRANSFORM hiredis_sources PREPEND ${JITLENS_HIREDIS_SOURCE}/)
add_library(hiredis_with_tls OBJECT ${hiredis_sources})
target_compile_options(hiredis_with_tls PRIVATE -w)
target_include_directories(hiredis_with_tls SYSTEM INTERFACE ${JITLENS_HIREDIS_SOURCE})
target_link_libraries(hiredis_with_tls PUBLIC OpenSSL::SSL)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(jitlens-net ${sources})
target_link_libraries(jitlens-net PRIVATE hiredis_with_tls common CURL::libcurl)

# Its libraries lie beside it. DT_RPATH, unlike DT_RUNPATH, also finds the libraries that those need.
set_target_properties(jitlens-net PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/jitlens
  INSTALL_RPATH "$ORIGIN"
  BUILD_WITH_INSTALL_RPATH ON)
target_link_options(jitlens-net PRIVATE LINKER:--disable-new-dtags)
install(TARGETS jitlens-net DESTINATION lib/jitlens)
