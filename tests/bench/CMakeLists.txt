# tests/bench/run compiles this by itself, without sanitizers. The target gives clang-tidy its command.
add_executable(mcphub_echo EXCLUDE_FROM_ALL echo.cpp)
