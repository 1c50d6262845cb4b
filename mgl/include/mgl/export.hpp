#pragma once

/// Marks what the shared library offers.
#define MGL_API __attribute__((visibility("default")))
