# What only newer drivers than Debian's can run: `./dev drivers` installs them.
vcl_add_test(drivers SOURCES extensions_test.cpp spirv_test.cpp sycl_test.cpp
  LIBRARIES vcl-test-support vcl-extension kernel-analysis)
add_dependencies(drivers vcld vcl-icd)
