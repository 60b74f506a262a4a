find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS core.cc)
target_link_libraries(_core PRIVATE elek_library elek_headers)
set_target_properties(elek _core elek_library ${modules} PROPERTIES INSTALL_RPATH "${CMAKE_BUILD_RPATH}")

install(TARGETS _core DESTINATION elek)
install(TARGETS elek DESTINATION elek/bin)
install(TARGETS elek_library DESTINATION elek/lib)
install(TARGETS ${modules} DESTINATION elek/lib/elek)
install(PROGRAMS ${login_plugins} DESTINATION elek/lib/elek)
install(CODE "
  set(package \"\${CMAKE_INSTALL_PREFIX}/elek\")
  execute_process(COMMAND \"${CMAKE_SOURCE_DIR}/tools/with\" build \"${CMAKE_SOURCE_DIR}/tools/bundle\"
    \"\${package}/lib\" \"\${package}/bin/elek\" \"\${package}/$<TARGET_FILE_NAME:_core>\" COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB_RECURSE libraries \"\${package}/*.so*\")
  execute_process(COMMAND \"${Python_EXECUTABLE}\" \"${CMAKE_SOURCE_DIR}/tools/unshare_symbols.py\" \${libraries}
    COMMAND_ERROR_IS_FATAL ANY)")
