#pragma once

#include <functional>

#include "api/conditions.hpp"
#include "kube/events.hpp"
#include "kube/informer.hpp"

namespace tenon::kube {

using EditConditions = std::function<void(api::ConditionEditor&)>;

// Edits the conditions of the newest known version of `object`, and writes them with the other
// `status` fields given. With nothing to change it writes nothing. Each transition gets an event.
template <class T>
Task<Result<std::shared_ptr<const T>>> update_status(Informer<T>& informer, Recorder& events,
                                                     Time now, std::shared_ptr<const T> object,
                                                     EditConditions edit,
                                                     json::Object status = {}) {
  const auto before = informer.find(object->meta.key());
  if (!before || before->meta.uid != object->meta.uid) {
    co_return fail(ErrorKind::not_found, "{} {} is gone", T::kind.name, object->meta.name);
  }
  api::ConditionEditor editor(before->meta, before->conditions, T::readiness, now);
  edit(editor);
  if (editor.conditions() != before->conditions)
    status["conditions"] = to_json(editor.conditions());
  if (status.empty()) co_return before;

  auto after =
      co_await informer.patch(before->meta.key(), status_patch(before->meta, std::move(status)));
  if (after)
    events.publish_transitions(T::kind, before->meta, before->conditions, editor.conditions());
  co_return after;
}

}  // namespace tenon::kube
