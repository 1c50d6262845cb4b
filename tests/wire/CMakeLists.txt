vcl_add_test(wire
  SOURCES codec_test.cpp handshake_test.cpp layout_test.cpp mailbox_test.cpp pacer_test.cpp
          sequence_test.cpp stream_test.cpp subflow_search_test.cpp
  LIBRARIES vcl-wire)
target_compile_definitions(wire PRIVATE RECORDED_BYTES="${PROJECT_SOURCE_DIR}/tests/formats/protocol.txt")
