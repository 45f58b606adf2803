#pragma once

#include <functional>
#include <memory>
#include <ranges>
#include <set>
#include <tuple>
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
    return found == objects_.end() ? nullptr : found->object;
  }
  [[nodiscard]] Ptr named(std::string_view name) const { return find({{}, std::string(name)}); }
  // In key order. The cache moves on while a task waits, so copy what is needed first.
  [[nodiscard]] auto all() const {
    return std::views::transform(objects_,
                                 [](const Entry& each) -> const Ptr& { return each.object; });
  }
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
  // An object is its own key, as a copy of its name would take a tenth of a pod's memory.
  struct Entry {
    mutable Ptr object;
  };
  struct ByKey {
    using is_transparent = void;

    static auto key(const ObjectKey& each) { return std::tie(each.ns, each.name); }
    static auto key(const Entry& each) {
      return std::tie(each.object->meta.ns, each.object->meta.name);
    }
    bool operator()(const auto& left, const auto& right) const { return key(left) < key(right); }
  };

  Result<Ptr> newest(const ObjectKey& key, const Result<>& written) const {
    if (!written) return std::unexpected(written.error());
    if (Ptr object = find(key)) return object;
    return fail(ErrorKind::not_found, "{} {} is gone", T::kind.name, key.text());
  }

  std::uint64_t version_of(const ObjectKey& key) const override {
    const auto found = objects_.find(key);
    return found == objects_.end() ? 0 : found->object->meta.resource_version;
  }

  void store(const ObjectKey& key, Field object) override {
    const Ptr after = std::make_shared<const T>(read_(object));
    // A name that was reused while we were not watching is two objects.
    if (const Ptr known = find(key); known && known->meta.uid != after->meta.uid) erase(key);
    const auto [entry, is_new] = objects_.emplace(after);
    announce(is_new ? nullptr : std::exchange(entry->object, after), after);
  }

  void erase(const ObjectKey& key) override {
    const auto found = objects_.find(key);
    if (found != objects_.end()) announce(objects_.extract(found).value().object, nullptr);
  }

  void erase_where(const std::function<bool(std::uint64_t)>& is_gone) override {
    std::vector<Ptr> gone;
    for (const Ptr& object : all()) {
      if (is_gone(object->meta.resource_version)) gone.push_back(object);
    }
    for (const Ptr& object : gone) erase(object->meta.key());
  }

  void announce(const Ptr& before, const Ptr& after) const {
    for (const Listener& listener : listeners_) listener(before, after);
  }

  Read read_;
  std::set<Entry, ByKey> objects_;
  std::vector<Listener> listeners_;
};

}  // namespace tenon::kube
