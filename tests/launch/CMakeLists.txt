# Real Avahi, sshd and Slurm on test hosts. They skip themselves unless they can be root there.
foreach(name discovery names ssh slurm)
  add_test(NAME launch.${name}
           COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py ${PROJECT_BINARY_DIR})
  set_tests_properties(launch.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

add_custom_target(launch-tests)
add_dependencies(launch-tests vcl vcld vcl-icd example-primes guest paced-icd)
