// A sandbox starts its processes with a bare environment and ignores how they end, so these
// options are built in, and send each report to a file that `make` looks for.
const char* __asan_default_options(void) { return "log_path=" TENON_REPORTS; }
const char* __ubsan_default_options(void) { return "print_stacktrace=1:log_path=" TENON_REPORTS; }
const char* __tsan_default_options(void) { return "log_path=" TENON_REPORTS; }
