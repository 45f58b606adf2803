#include "sandbox/host/folder.hpp"

#include <cerrno>
#include <vector>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace tenon::sandbox {

namespace fs = std::filesystem;

Result<> Folder::check() const {
  std::error_code error;
  if (fs::is_directory(state(), error)) return {};
  return fail(ErrorKind::not_found, "{} holds no sandbox; start one with `tenon-sandbox up --dir`",
              root_.string());
}

Result<> Folder::claim() const {
  std::error_code error;
  for (const char* name : {"kubeconfig", "env"}) {
    if (fs::exists(file(name), error) && !check()) {
      return fail(ErrorKind::already_exists, "{} would be overwritten; choose another --dir",
                  file(name));
    }
  }
  fs::create_directories(state(), error);
  if (error) return fail(ErrorKind::failed, "cannot make {}: {}", state(), error.message());
  const int lock = open(state().c_str(), O_RDONLY | O_CLOEXEC);
  if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
    return fail(ErrorKind::conflict, "another sandbox is starting in {}", root_.string());
  }
  return {};
}

Result<> write_file(const Path& path, std::string_view text) {
  const std::string draft = path.string() + ".new";
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  const bool written = file >= 0 && write(file, text.data(), text.size()) == std::ssize(text) &&
                       rename(draft.c_str(), path.c_str()) == 0;
  const std::error_code error(errno, std::generic_category());
  if (file >= 0) close(file);
  if (written) return {};
  return fail(ErrorKind::failed, "cannot write {}: {}", path.string(), error.message());
}

Path own_program() { return fs::read_symlink("/proc/self/exe"); }

Result<Path> find_program(std::string_view name) {
  const Path beside = own_program().parent_path();
  std::vector<Path> folders{beside, beside / "../../.env/bin"};
  const std::string search_path = environment("PATH").value_or("");
  folders.append_range(split(search_path, ':'));
  for (const Path& folder : folders) {
    Path program = fs::absolute(folder / name).lexically_normal();
    std::error_code error;
    if (fs::is_regular_file(program, error) && access(program.c_str(), X_OK) == 0) return program;
  }
  return fail(ErrorKind::not_found,
              "{} is not beside tenon-sandbox, in .env/bin or on PATH; `make build` provides it",
              name);
}

}  // namespace tenon::sandbox
