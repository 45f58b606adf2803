#pragma once

#include "api/conditions.hpp"
#include "kube/informer.hpp"

// Objects whose content Tenon writes whole, and so keeps as JSON.
namespace tenon::openshift {

// Empty if the field is absent.
[[nodiscard]] json::Object object_of(Field field);

template <const api::Kind& of>
struct Plain {
  static constexpr api::Kind kind = of;

  api::Metadata meta;
  json::Object spec;
  json::Object data;

  static Plain read(Field object) {
    return {api::read_metadata(object), object_of(object["spec"]), object_of(object["data"])};
  }
};

// Creates or updates an object by server-side apply. Unlike `create`, RBAC can limit it to a name.
Task<Result<>> apply_object(kube::Client& client, std::string path, std::string object, bool force);

// Adds or removes a finalizer, unless that is done already.
template <class T>
Task<Result<>> set_finalizer(kube::Informer<T>& informer, api::ObjectKey key, std::string_view name,
                             bool wanted) {
  const auto object = informer.find(key);
  if (!object || object->meta.has_finalizer(name) == wanted) co_return {};
  const auto saved =
      co_await informer.patch(key, wanted ? kube::add_finalizer(object->meta, name)
                                          : kube::remove_finalizer(object->meta, name));
  if (saved || failed_with(saved, ErrorKind::not_found)) co_return {};
  co_return std::unexpected(saved.error());
}

}  // namespace tenon::openshift
