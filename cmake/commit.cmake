# Run at each build. It touches OUTPUT only when the commit has changed.
set(commit unknown)
# A source archive may have been unpacked inside some other repository.
if(EXISTS "${SOURCE}/.git")
  execute_process(COMMAND git -C "${SOURCE}" describe --always --abbrev=12 --dirty --exclude=*
    OUTPUT_VARIABLE described OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(described)
    set(commit "${described}")
  endif()
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY CONTENT [[
namespace tenon::embedded {
const char* commit() { return "@commit@"; }
}  // namespace tenon::embedded
]])
