include(GNUInstallDirs)

install(TARGETS holdfast)
install(FILES packaging/holdfast.service DESTINATION lib/systemd/system)
install(FILES packaging/alerts.yml DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

# Installs what a command prints. It runs at that time, so building the program alone is enough.
function(install_output path)
    get_filename_component(name ${path} NAME)
    get_filename_component(directory ${path} DIRECTORY)
    list(JOIN ARGN "]] [[" command)
    install(CODE "
        string(RANDOM scratch)
        string(PREPEND scratch [[${PROJECT_BINARY_DIR}/install-]])
        file(MAKE_DIRECTORY \${scratch})
        execute_process(COMMAND [[${command}]] OUTPUT_FILE \${scratch}/${name}
                        COMMAND_ERROR_IS_FATAL ANY)
        file(INSTALL \${scratch}/${name} DESTINATION \${CMAKE_INSTALL_PREFIX}/${directory})
        file(REMOVE_RECURSE \${scratch})")
endfunction()

set(program $<TARGET_FILE:holdfast>)
set(describe ${PROJECT_SOURCE_DIR}/packaging/describe ${program})
set(share ${CMAKE_INSTALL_DATADIR})
install_output(${CMAKE_INSTALL_MANDIR}/man1/holdfast.1 ${describe} manual)
install_output(${share}/holdfast/holdfast.conf ${describe} config)
install_output(${share}/bash-completion/completions/holdfast ${program} completion bash)
install_output(${share}/zsh/site-functions/_holdfast ${program} completion zsh)
install_output(${share}/fish/vendor_completions.d/holdfast.fish ${program} completion fish)
