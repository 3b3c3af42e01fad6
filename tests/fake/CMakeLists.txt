# A stand-in for NVIDIA's driver. README.md says how tests steer it.
add_library(fake_support STATIC support.c toolkit.c)
target_link_libraries(fake_support PUBLIC common cuda_headers)
target_compile_definitions(fake_support PRIVATE TOOLKIT_BIN="${TOOLKIT_DIR}/bin")

add_library(driver_objects OBJECT code.c cubin.c device.c jit.c kernels.c link.c load.c options.c
                                  proc.c)
add_library(compiler_objects OBJECT compiler.c)
foreach(objects driver_objects compiler_objects)
  target_link_libraries(${objects} PUBLIC fake_support)
  set_target_properties(${objects} PROPERTIES C_VISIBILITY_PRESET default)
endforeach()

# Builds both libraries into `folder`, exporting what the version script `exports` names.
function(add_fake_driver name folder exports build_id)
  add_library(${name}_cuda SHARED build_time.c)
  add_library(${name}_compiler SHARED)
  target_link_libraries(${name}_cuda PRIVATE driver_objects)
  target_link_libraries(${name}_compiler PRIVATE compiler_objects)
  set_target_properties(${name}_cuda PROPERTIES OUTPUT_NAME cuda)
  set_target_properties(${name}_compiler PROPERTIES OUTPUT_NAME nvidia-ptxjitcompiler)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/${exports})
  foreach(library ${name}_cuda ${name}_compiler)
    target_link_options(${library} PRIVATE LINKER:-Bsymbolic LINKER:--version-script=${script}
                                           LINKER:--build-id=${build_id})
    set_target_properties(${library} PROPERTIES
      SOVERSION 1 LINK_DEPENDS ${script}
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  endforeach()
endfunction()

add_fake_driver(fake . current.map sha1)
add_fake_driver(fake_upgraded upgraded current.map md5)
add_fake_driver(fake_old old old.map sha1)
target_compile_definitions(fake_upgraded_cuda PRIVATE "BUILD_TIME=\"Sep 21 202608:30:55\"")

add_library(fake_nvml SHARED nvml.c)
set_target_properties(fake_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nvml)
