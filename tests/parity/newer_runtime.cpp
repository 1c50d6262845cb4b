// Stands for a libstdc++ that is newer than the system's.
[[gnu::visibility("default")]] int only_in_the_newer_runtime = 0;
