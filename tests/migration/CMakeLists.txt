find_package(nlohmann_json REQUIRED)

vcl_add_test(migration SOURCES move_test.cpp survive_test.cpp
  LIBRARIES vcl-test-support vcl-extension paced-device nlohmann_json::nlohmann_json)
add_dependencies(migration safety-client vcl vcld vcl-icd)
