# `cmake --install`: the program with its documents, and the library as elek::elek. Both find their
# libraries in the build environment; tools/bundle frees them of it.
add_library(elek_shared SHARED $<TARGET_OBJECTS:elek_core>)
target_link_libraries(elek_shared PRIVATE elek_core)
target_compile_features(elek_shared INTERFACE cxx_std_23)
set_target_properties(elek_shared PROPERTIES OUTPUT_NAME elek EXPORT_NAME elek)
set_target_properties(elek elek_shared PROPERTIES INSTALL_RPATH "${CMAKE_BUILD_RPATH}")
add_dependencies(elek elek_shared)

install(TARGETS elek COMPONENT program)
install(FILES README.md LICENSE DESTINATION share/doc/elek COMPONENT program)
install(DIRECTORY docs DESTINATION share/doc/elek COMPONENT program)
foreach(pair "man>man/man1/elek.1" "completions bash>bash-completion/completions/elek"
             "completions zsh>zsh/elek.zsh" "completions fish>fish/vendor_completions.d/elek.fish")
  string(REGEX MATCH "(.*)>(.*)/(.*)" _ ${pair})
  set(made ${CMAKE_BINARY_DIR}/share/${CMAKE_MATCH_3})
  install(CODE "file(MAKE_DIRECTORY \"${CMAKE_BINARY_DIR}/share\")
    execute_process(COMMAND \"$<TARGET_FILE:elek>\" ${CMAKE_MATCH_1} OUTPUT_FILE \"${made}\"
                    COMMAND_ERROR_IS_FATAL ANY)" COMPONENT program)
  install(FILES ${made} DESTINATION share/${CMAKE_MATCH_2} COMPONENT program)
endforeach()

install(TARGETS elek_shared EXPORT elek DESTINATION lib COMPONENT library INCLUDES DESTINATION include/elek)
install(EXPORT elek NAMESPACE elek:: FILE elek-config.cmake DESTINATION lib/cmake/elek COMPONENT library)
install(FILES src/api/api.h src/api/memory.h DESTINATION include/elek/api COMPONENT library)
install(DIRECTORY src/base src/schema DESTINATION include/elek COMPONENT library FILES_MATCHING PATTERN *.h)
