file(GLOB simulator_sources CONFIGURE_DEPENDS sim/*.c)
add_library(simulator STATIC ${simulator_sources})
target_include_directories(simulator PUBLIC .)
target_link_libraries(simulator PUBLIC api PRIVATE warnings)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE simulator warnings)
    add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(cache_test PRIVATE postgres)
target_link_libraries(latencies_test PRIVATE cli)

file(GLOB simulation_sources CONFIGURE_DEPENDS simulation/*.c)
add_executable(simulate ${simulation_sources} sim/world.c sim/disk.c)
target_include_directories(simulate PRIVATE .)
target_link_libraries(simulate PRIVATE core warnings)
add_test(NAME simulate COMMAND simulate)

add_executable(list_routes tools/list_routes.c)
target_link_libraries(list_routes PRIVATE server warnings)

# scripts/fuzz links these. Here they only face the same warnings and linters as the rest.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
add_library(fuzz_sources OBJECT ${fuzz_sources})
target_link_libraries(fuzz_sources PRIVATE simulator warnings)
