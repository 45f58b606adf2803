#include "sandbox/nodes/words.hpp"

#include <cctype>
#include <map>
#include <optional>
#include <utility>

namespace tenon::sandbox {
namespace {

constexpr auto npos = std::string_view::npos;

bool in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Walks over a script and gathers its words.
class Scanner {
 public:
  explicit Scanner(std::string_view script) : rest_(script) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] char peek() const { return rest_.empty() ? '\0' : rest_.front(); }
  [[nodiscard]] bool in_word() const { return in_word_; }

  char take() {
    const char c = peek();
    if (!done()) rest_.remove_prefix(1);
    return c;
  }
  bool take(char wanted) { return peek() == wanted && take() == wanted; }

  // Takes all up to and including `end`, and gives what came before it.
  std::optional<std::string_view> take_until(char end) {
    const std::size_t at = rest_.find(end);
    const std::string_view before = rest_.substr(0, at);
    rest_ = at == npos ? std::string_view() : rest_.substr(at + 1);
    return at == npos ? std::nullopt : std::optional(before);
  }

  void append(std::string_view text) {
    word_ += text;
    in_word_ = true;
  }
  void append(char c) { append(std::string_view(&c, 1)); }

  void end_word() {
    if (std::exchange(in_word_, false)) command_.push_back(std::exchange(word_, {}));
  }
  Words end_command() {
    end_word();
    return std::exchange(command_, {});
  }

 private:
  std::string_view rest_;
  std::string word_;
  bool in_word_ = false;  // A pair of quotes is a word, though an empty one.
  Words command_;
};

class Bash {
 public:
  explicit Bash(std::string_view script) : in_(script) {}

  Result<std::vector<Words>> read() {
    while (!in_.done()) {
      if (!step(in_.take())) return fail(ErrorKind::invalid, "a quote is never closed");
    }
    end_command();
    return std::move(commands_);
  }

 private:
  bool step(char c) {
    if (c == '\'') {
      const auto quoted = in_.take_until('\'');
      in_.append(quoted.value_or(""));
      return quoted.has_value();
    }
    if (c == '"') return double_quoted();
    if (c == '\\') {
      if (!in_.take('\n')) in_.append(in_.take());
    } else if (c == '#' && !in_.in_word()) {
      in_.take_until('\n');
      end_command();
    } else if (std::string_view("\n;&|()<>").contains(c)) {
      end_command();
    } else if (c == ' ' || c == '\t') {
      in_.end_word();
    } else {
      expand(c);
    }
    return true;
  }

  bool double_quoted() {
    in_.append("");
    while (!in_.done()) {
      const char c = in_.take();
      if (c == '"') return true;
      if (c != '\\' || !std::string_view("\"\\$`\n").contains(in_.peek())) {
        expand(c);
      } else if (!in_.take('\n')) {
        in_.append(in_.take());
      }
    }
    return false;
  }

  void expand(char c) {
    if (c == '`') {
      in_.take_until('`');
    } else if (c == '$' && in_.take('(')) {
      in_.take_until(')');
    } else if (c == '$' && in_.take('{')) {
      in_.append(variables_[std::string(in_.take_until('}').value_or(""))]);
    } else if (c == '$' && in_name(in_.peek())) {
      std::string name;
      while (in_name(in_.peek())) name += in_.take();
      in_.append(variables_[name]);
    } else {
      in_.append(c);
    }
  }

  void end_command() {
    Words words = in_.end_command();
    if (words.size() == 2 && words.front() == "export") words.erase(words.begin());
    const std::size_t equals = words.size() == 1 ? words.front().find('=') : npos;
    if (equals != npos) {
      variables_[words.front().substr(0, equals)] = words.front().substr(equals + 1);
    } else if (!words.empty()) {
      commands_.push_back(std::move(words));
    }
  }

  Scanner in_;
  std::map<std::string, std::string> variables_;
  std::vector<Words> commands_;
};

// PowerShell doubles a quote to keep it, and escapes with a backtick between double quotes.
bool powershell_quoted(Scanner& in, char quote) {
  in.append("");
  while (!in.done()) {
    const char c = in.take();
    if (c == quote && !in.take(quote)) return true;
    in.append(c == '`' && quote == '"' ? in.take() : c);
  }
  return false;
}

}  // namespace

Result<std::vector<Words>> bash_commands(std::string_view script) { return Bash(script).read(); }

Result<std::vector<Words>> powershell_commands(std::string_view script) {
  Scanner in(script);
  std::vector<Words> commands;
  while (!in.done()) {
    const char c = in.take();
    if (c == '\'' || c == '"') {
      if (!powershell_quoted(in, c)) return fail(ErrorKind::invalid, "a quote is never closed");
    } else if (c == '`') {
      in.take('\r');
      if (!in.take('\n')) in.append(in.take());
    } else if (c == '\n' || c == ';' || (c == '#' && !in.in_word())) {
      if (c == '#') in.take_until('\n');
      commands.push_back(in.end_command());
    } else if (c == ' ' || c == '\t' || c == '\r') {
      in.end_word();
    } else {
      in.append(c);
    }
  }
  commands.push_back(in.end_command());
  return commands;
}

Words split_arguments(std::string_view text) {
  Scanner in(text);
  while (!in.done()) {
    const char c = in.take();
    if (c == '"' || c == '\'') {
      in.append(in.take_until(c).value_or(""));
    } else if (std::isspace(static_cast<unsigned char>(c)) != 0) {
      in.end_word();
    } else {
      in.append(c);
    }
  }
  return in.end_command();
}

}  // namespace tenon::sandbox
