#pragma once

#include <functional>
#include <map>
#include <memory>
#include <ranges>
#include <vector>

#include "kube/mirror.hpp"

namespace tenon::kube {

// The cached objects of one kind, as immutable values. `T` has `kind` and `meta`.
template <class T>
class Informer final : public Mirror {
 public:
  using Ptr = std::shared_ptr<const T>;
  using Read = std::function<T(Field)>;
  // One of the two is null when an object appears or goes. It must not wait or write.
  using Listener = std::function<void(const Ptr& before, const Ptr& after)>;

  Informer(Client& client, Read read, Filter filter = {})
      : Mirror(client, T::kind, std::move(filter)), read_(std::move(read)) {}

  [[nodiscard]] Ptr find(const ObjectKey& key) const {
    const auto found = objects_.find(key);
    return found == objects_.end() ? nullptr : found->second;
  }
  [[nodiscard]] Ptr named(std::string_view name) const { return find({{}, std::string(name)}); }
  // In key order. The cache moves on while a task waits, so copy what is needed first.
  [[nodiscard]] auto all() const { return std::views::values(objects_); }
  [[nodiscard]] std::size_t size() const { return objects_.size(); }

  // What a listener uses must live as long as the informer runs.
  void on_change(Listener listener) { listeners_.push_back(std::move(listener)); }

  // Writes show in the cache as soon as they return, without waiting for the watch. They give the
  // newest known version, or `ErrorKind::not_found` if the object has gone since.
  Task<Result<Ptr>> create(ObjectKey key, json::Object object) {
    co_return newest(key, co_await send_create(key, std::move(object)));
  }
  Task<Result<Ptr>> patch(ObjectKey key, Patch change) {
    co_return newest(key, co_await send_patch(key, std::move(change)));
  }

 private:
  Result<Ptr> newest(const ObjectKey& key, const Result<>& written) const {
    if (!written) return std::unexpected(written.error());
    if (Ptr object = find(key)) return object;
    return fail(ErrorKind::not_found, "{} {} is gone", T::kind.name, key.text());
  }

  std::uint64_t version_of(const ObjectKey& key) const override {
    const auto found = objects_.find(key);
    return found == objects_.end() ? 0 : found->second->meta.resource_version;
  }

  std::vector<ObjectKey> keys() const override {
    std::vector<ObjectKey> found;
    found.reserve(objects_.size());
    for (const auto& entry : objects_) found.push_back(entry.first);
    return found;
  }

  void store(const ObjectKey& key, Field object) override {
    const Ptr after = std::make_shared<const T>(read_(object));
    // A name that was reused while we were not watching is two objects.
    if (const Ptr known = find(key); known && known->meta.uid != after->meta.uid) erase(key);
    announce(std::exchange(objects_[key], after), after);
  }

  void erase(const ObjectKey& key) override {
    if (auto entry = objects_.extract(key)) announce(entry.mapped(), nullptr);
  }

  void announce(const Ptr& before, const Ptr& after) const {
    for (const Listener& listener : listeners_) listener(before, after);
  }

  Read read_;
  std::map<ObjectKey, Ptr> objects_;
  std::vector<Listener> listeners_;
};

}  // namespace tenon::kube
