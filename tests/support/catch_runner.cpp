// Catch2 itself, compiled once for both test programs.

#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

int test::run_all(int argc, char** argv) { return Catch::Session{}.run(argc, argv); }
