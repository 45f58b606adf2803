#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/json.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

// Reading JSON. Readers are written as straight-line code over `Field`s and throw `FieldError` at
// the first wrong value; `try_read` turns that into a `Result` at the boundary.
namespace tenon {

// Keys and array indexes from a document's root down to one field.
using FieldPath = std::vector<std::variant<std::string, std::size_t>>;

// `spec.containers[0].resources`
[[nodiscard]] std::string format_path(const FieldPath& path);

class FieldError : public std::runtime_error {
 public:
  FieldError(FieldPath at, std::string why);

  FieldPath path;
  std::string problem;
};

// A view of one value in a `Document`, which must outlive it. A missing or null field is *absent*:
// it has no members or items, and gives the fallback for any scalar. A value of another type than
// the one asked for throws.
class Field {
 public:
  enum class Type { absent, boolean, number, string, array, object };
  struct Member;

  [[nodiscard]] Type type() const;
  explicit operator bool() const { return present_; }

  // `key` must outlive the result if that is absent; literals do.
  [[nodiscard]] Field operator[](std::string_view key) const;
  [[nodiscard]] std::vector<Field> items() const;
  [[nodiscard]] std::vector<Member> members() const;

  [[nodiscard]] std::string_view view() const;
  [[nodiscard]] std::string string(std::string_view fallback = {}) const;
  [[nodiscard]] std::vector<std::string> strings() const;
  [[nodiscard]] std::int64_t integer(std::int64_t fallback = 0) const;
  [[nodiscard]] double number(double fallback = 0) const;
  [[nodiscard]] bool boolean(bool fallback = false) const;
  [[nodiscard]] std::optional<std::int64_t> optional_integer() const;
  [[nodiscard]] std::optional<Time> time() const;
  [[nodiscard]] std::optional<Duration> duration() const;
  // A string as it is, or a number as text: quantities and percentages may be either.
  [[nodiscard]] std::string scalar() const;

  // The value as compact JSON text, and as a tree that can be changed. Absent gives null.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] json::Value value() const;

  template <class Read>
  [[nodiscard]] auto each(Read&& read) const {
    std::vector<std::invoke_result_t<Read&, Field>> all;
    for (const Field& item : items()) all.push_back(read(item));
    return all;
  }

  // This field, or a `FieldError` if it is absent.
  [[nodiscard]] Field required() const;
  [[noreturn]] void reject(std::string problem) const;
  // Found by searching the document, so that reading pays nothing until something is wrong.
  [[nodiscard]] FieldPath path() const;

 private:
  friend class Document;
  friend struct FieldAccess;
  using Element = std::array<std::uintptr_t, 2>;

  Field() = default;

  Element root_{};
  Element element_{};  // If absent, the nearest ancestor that is present.
  std::string_view missing_key_;
  bool present_ = false;
};

struct Field::Member {
  std::string_view key;
  Field value;
};

// Parsed JSON. Parsing again reuses the buffers and invalidates earlier fields.
class Document {
 public:
  Document();
  Document(Document&&) noexcept;
  Document& operator=(Document&&) noexcept;
  ~Document();

  [[nodiscard]] Result<Field> parse(std::string_view text);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

template <class Read>
[[nodiscard]] auto try_read(Field field, Read&& read)
    -> Result<std::invoke_result_t<Read&, Field>> {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Read&, Field>>) {
      read(field);
      return {};
    } else {
      return read(field);
    }
  } catch (const FieldError& error) {
    return fail(ErrorKind::invalid, "{}", error.what());
  }
}

// Parses `text` and reads its root. The result must not keep views of the document.
template <class Read>
[[nodiscard]] auto read_json(std::string_view text, Read&& read)
    -> Result<std::invoke_result_t<Read&, Field>> {
  Document document;
  const Result<Field> root = document.parse(text);
  if (!root) return std::unexpected(root.error());
  return try_read(*root, read);
}

}  // namespace tenon
