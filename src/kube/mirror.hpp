#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/client.hpp"
#include "runtime/async.hpp"

namespace tenon::kube {

// Narrows what is listed and watched.
struct Filter {
  std::string ns;
  std::string field_selector;
  std::string label_selector;
};

// Keeps a store equal to one collection on the API server: a paged list, then a watch from there,
// and a new list whenever the watch breaks or falls too far behind. `Informer` is the typed store.
class Mirror {
 public:
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  virtual ~Mirror() = default;

  void start();
  [[nodiscard]] const Kind& kind() const { return kind_; }

  // Whether the first list has been loaded.
  [[nodiscard]] bool synced() const { return synced_; }
  [[nodiscard]] Time listed_at() const { return listed_at_; }
  // Why the store is not being kept current right now, with the fix. Nothing should be removed
  // on the word of a store that has a problem.
  [[nodiscard]] std::optional<Error> problem() const;
  // Objects that exist but could not be read, and so are not in the store, with the cause.
  [[nodiscard]] const std::map<ObjectKey, std::string>& unreadable() const { return unreadable_; }

  // A watch can fall behind with no sign of it. This reads the selected objects afresh, or all of
  // them, for a decision that cannot be undone. Those that have gone stay until the watch says so.
  Task<Result<>> catch_up(std::string field_selector = {});

  // Deletes the object that `meta` describes, and never a namesake. One that is already gone is a
  // success. With `if_unchanged`, any newer version is a conflict.
  Task<Result<>> remove(const api::Metadata& meta, bool if_unchanged = false);

 protected:
  Mirror(Client& client, Kind kind, Filter filter);

  Task<Result<>> send_create(ObjectKey key, json::Object object);
  Task<Result<>> send_patch(ObjectKey key, Patch change);

 private:
  // Zero for an object that is not stored.
  [[nodiscard]] virtual std::uint64_t version_of(const ObjectKey& key) const = 0;
  virtual void store(const ObjectKey& key, Field object) = 0;
  virtual void erase(const ObjectKey& key) = 0;
  virtual void erase_where(const std::function<bool(std::uint64_t version)>& is_gone) = 0;

  Task<> follow();
  Task<Result<>> list();
  Task<Result<>> read_pages(std::string field_selector, std::function<void(Field)> read_page);
  Task<Result<>> watch();
  Task<> settle(ObjectKey key, const Result<std::string>& reply);
  Task<Result<>> remove(ObjectKey key, Deletion deletion);
  [[nodiscard]] Result<> apply_event(std::string_view line);
  [[nodiscard]] Result<> apply_write(const Result<std::string>& reply);
  void apply(Field object);
  void report(Error problem);
  void start_over();
  [[nodiscard]] std::string url(std::string_view query, std::string field_selector = {}) const;

  Client& client_;
  Kind kind_;
  Filter filter_;
  Document document_;
  std::uint64_t seen_version_ = 0;  // Every change up to here is in the store.
  bool synced_ = false;
  Time listed_at_;
  std::optional<Error> problem_;
  std::map<ObjectKey, std::string> unreadable_;
  Scope scope_;
};

}  // namespace tenon::kube
