# `cmake --install`: the program with its documents, and the library as elek::elek. Both find their
# libraries in the build environment; tools/bundle frees them of it.
set_target_properties(elek PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;${CMAKE_BUILD_RPATH}")
set_target_properties(elek_library ${modules} PROPERTIES INSTALL_RPATH "${CMAKE_BUILD_RPATH}")

install(TARGETS elek COMPONENT program)
foreach(component program library)
  install(TARGETS ${modules} DESTINATION lib/elek COMPONENT ${component})
  install(PROGRAMS ${login_plugins} DESTINATION lib/elek COMPONENT ${component})
endforeach()
install(TARGETS elek_library DESTINATION lib COMPONENT program)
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

install(TARGETS elek_library EXPORT elek DESTINATION lib COMPONENT library INCLUDES DESTINATION include/elek)
install(EXPORT elek NAMESPACE elek:: FILE elek-config.cmake DESTINATION lib/cmake/elek COMPONENT library)
install(FILES src/api/api.h src/api/memory.h DESTINATION include/elek/api COMPONENT library)
install(DIRECTORY src/base src/types src/results DESTINATION include/elek COMPONENT library
        FILES_MATCHING PATTERN *.h)
# Headers that were released under other paths.
foreach(pair base/backoff>base/time base/calendar>base/time base/certificates>base/net base/file>base/io
             base/output_file>base/io base/setting>base/yaml base/zone>base/time schema/chunk>types
             schema/closing>results schema/drill>results schema/fates>results schema/notices>results
             schema/packing>types schema/quarantine_filter>results schema/report>results
             schema/row_layout>types schema/type>types schema/value>types schema/window>types)
  string(REGEX MATCH "(.*)/(.*)>(.*)" _ ${pair})
  set(made ${CMAKE_BINARY_DIR}/moved/${CMAKE_MATCH_1}/${CMAKE_MATCH_2}.h)
  file(CONFIGURE OUTPUT ${made} CONTENT "#include \"${CMAKE_MATCH_3}/${CMAKE_MATCH_2}.h\"\n")
  install(FILES ${made} DESTINATION include/elek/${CMAKE_MATCH_1} COMPONENT library)
endforeach()
